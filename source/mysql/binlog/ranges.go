package binlog

import (
	"context"
	"fmt"
	"math"
	"sync"
	"sync/atomic"

	"github.com/go-mysql-org/go-mysql/mysql"
)

const (
	// A range is sized to take rangeBytes, so that a connection can read it whole while the earlier ranges are being
	// delivered. The size of a table's rows is not known until its first range has been read.
	rangeBytes, firstRangeRows = queueBytes / 2, 1024
	// rangesAhead is how many ranges may wait for the receiver, for each connection.
	rangesAhead = 4
)

// A rowRange is the result of one query.
type rowRange struct {
	query   string
	last    bool
	batches chan *rowBatch
	buffer  batchBuffer
	// whole is set, before batches is closed, if no row is missing.
	whole bool
}

// A splitter hands out the ranges of a fetch. The server finds each range's end by counting rows along the key, so gaps
// between keys make no difference. A table without a usable key has one range.
type splitter struct {
	rangeRows atomic.Int64
	// skipped rows come before the range of a table without a usable key. lastRow is the hash of the last of them.
	skipped, lastRow uint64

	splitting sync.Mutex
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
func (f *fetch) nextRange(ctx context.Context, conn *Conn, buffer batchBuffer) (*rowRange, error) {
	f.splitting.Lock()
	defer f.splitting.Unlock()
	if f.exhausted || f.holding.Err() != nil {
		return nil, nil
	}
	r := &rowRange{query: "SELECT " + f.scan.reader.Selection() + " FROM " + f.from, last: true, batches: buffer.newQueue(), buffer: buffer}
	if key := f.scan.key; key != nil {
		end, err := f.findEnd(ctx, conn)
		if err != nil {
			return nil, err
		}
		r.query, r.last, f.after = r.query+key.between(f.after, end), end == nil, end
	} else if f.skipped > 0 { // The last row is read again, to be sure of its place.
		r.query += fmt.Sprintf(" LIMIT %d, %d", f.skipped-1, int64(math.MaxInt64))
	}
	if f.exhausted, f.count = r.last, f.count+1; f.count == 1 && !r.last {
		f.startHelpers(ctx)
	}
	select {
	case f.ranges <- r:
		return r, nil
	case <-f.holding.Done():
		return nil, nil
	}
}

// findEnd returns the key of the next range's last row, or nil if that range reaches the end of the table.
func (f *fetch) findEnd(ctx context.Context, conn *Conn) ([][]byte, error) {
	if len(f.snap.conns) == 1 {
		return nil, nil
	}
	var end Cursor
	key := f.scan.key
	query := fmt.Sprintf("SELECT %s FROM %s%s LIMIT %d, 1", f.scan.reader.SelectionOf(key.places()), f.from, key.between(f.after, nil), f.rangeRows.Load()-1)
	err := conn.stream(ctx, query, func(row []mysql.FieldValue) { key.mark(&end, row) })
	return end.Key, err
}

// readRange sends a range's rows. Once the fetch has ended, it discards them.
func (f *fetch) readRange(ctx context.Context, conn *Conn, r *rowRange) error {
	var rows, bytes int64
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
	if r.whole = err == nil && send(); r.whole && rows > 0 {
		f.rangeRows.Store(max(1, rangeBytes*rows/bytes))
	}
	batch.free()
	return err
}
