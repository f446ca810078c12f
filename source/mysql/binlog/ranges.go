package binlog

import (
	"context"
	"fmt"
	"math"
	"sync"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// rangesAhead is how many ranges may wait for the receiver, for each connection.
const rangesAhead = 4

// A rowRange is the result of one query.
type rowRange struct {
	query string
	// end is the highest key that the range may have. It is nil for the last range.
	end [][]byte

	batches chan *rowBatch
	buffer  batchBuffer
	// whole is set, before batches is closed, if no row is missing.
	whole bool
}

// A rangeQueue hands out the ranges of a fetch. One connection, or a table without a usable key, takes a single range.
type rangeQueue struct {
	// ranges has the ranges in order, and is closed once the table has been released.
	ranges chan *rowRange
	// splitter is nil if there is a single range.
	splitter *splitter
	// skipped rows come before the range of a table without a usable key. lastRow is the hash of the last of them.
	skipped, lastRow uint64

	queueing  sync.Mutex
	after     [][]byte // the key at which the latest range ends
	count     int      // of the ranges so far
	exhausted bool
}

// readRanges reads one range after another on a connection, until none is left or the fetch has ended.
func (f *fetch) readRanges(ctx context.Context, conn *Conn) error {
	buffer := newBatchBuffer()
	for {
		r, err := f.nextRange(ctx, conn, buffer)
		if r == nil {
			return err
		}
		err = f.readRange(ctx, conn, r)
		close(r.batches)
		if err != nil {
			return err
		}
	}
}

// nextRange returns a range that it has queued for the receiver, or nil.
func (f *fetch) nextRange(ctx context.Context, conn *Conn, buffer batchBuffer) (_ *rowRange, err error) {
	f.queueing.Lock()
	defer f.queueing.Unlock()
	if f.exhausted || f.holding.Err() != nil {
		return nil, nil
	}
	r := &rowRange{query: "SELECT " + f.scan.reader.Selection() + " FROM " + f.from, batches: buffer.newQueue(), buffer: buffer}
	if f.splitter != nil {
		if r.end, err = f.splitter.findEnd(ctx, conn, f.after); err != nil {
			return nil, err
		}
	}
	if key := f.scan.key; key != nil {
		r.query += key.between(f.after, r.end)
	} else if f.skipped > 0 { // The last row is read again, to be sure of its place.
		r.query += fmt.Sprintf(" LIMIT %d, %d", f.skipped-1, int64(math.MaxInt64))
	}
	if f.after, f.exhausted, f.count = r.end, r.end == nil, f.count+1; f.count == 1 && !f.exhausted {
		f.startHelpers(ctx)
	}
	select {
	case f.ranges <- r:
		return r, nil
	case <-f.holding.Done():
		return nil, nil
	}
}

// readRange sends a range's rows. Once the fetch has ended, it discards them.
func (f *fetch) readRange(ctx context.Context, conn *Conn, r *rowRange) error {
	var rows, bytes int64
	var first Cursor
	batch, overlaps := newRowBatch(), f.scan.key == nil && f.skipped > 0
	send := func() (sent bool) {
		rows, bytes = rows+int64(batch.rows), bytes+batch.size()
		if !r.buffer.reserve(f.holding, batch) {
			batch.reset()
			return false
		}
		r.batches <- batch
		batch = newRowBatch()
		return true
	}
	err := conn.stream(ctx, r.query, func(values []mysql.FieldValue) {
		if f.splitter != nil && first.IsZero() {
			f.scan.key.mark(&first, values)
		}
		if overlaps {
			if overlaps = false; hashRow(values) != f.lastRow {
				f.release(ErrYielded)
			}
		} else if batch.add(values); batch.isFull() {
			send()
		}
	})
	if err == nil && overlaps {
		return ErrYielded
	}
	if r.whole = err == nil && send(); r.whole && rows > 0 && f.splitter != nil {
		f.splitter.learn(first.Key, r.end, rows, bytes)
	}
	batch.free()
	return err
}
