package binlog

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/tailrace-cdc/tailrace/source"
)

// probeInterval paces the search for statements that wait for a fetch.
const probeInterval = 100 * time.Millisecond

// A fetch locks a table, and queries the rows that its Scan has yet to deliver. It runs on goroutines of its own, so that
// it can end while the receiver is stalled.
//
// A query holds its table's metadata lock. DDL waits for that lock, and every later statement on the table queues
// behind the DDL. Seeing that another user's session waits takes a privilege, so another session probes the table as
// the application would. If the probe has to queue, every connection cancels its query and releases the lock.
//
// The snapshot's first connection holds the lock for as long as any other reads, so no DDL comes between two ranges.
type fetch struct {
	scan *Scan
	snap *Snapshot
	// from is the table as a FROM clause names it.
	from string

	// holding ends, with a cause, once the connections have to release the table.
	holding context.Context
	release context.CancelCauseFunc

	rangeQueue
	// helpers are the connections besides the first. They join in once the table proves to have a second range.
	helpers sync.WaitGroup
	// complete is set once the receiver has had every row.
	complete bool

	mu     sync.Mutex
	broken error // why the snapshot cannot go on
}

func (sc *Scan) startFetch(ctx context.Context) *fetch {
	f := &fetch{scan: sc, snap: sc.snap}
	f.holding, f.release = context.WithCancelCause(ctx)
	f.after, f.skipped, f.lastRow = sc.cursor.Clone().Key, sc.rows, sc.lastRow
	f.ranges = make(chan *rowRange, rangesAhead*len(sc.snap.conns))
	switch {
	case sc.query != "":
		f.from = "(" + sc.query + "\n) AS given"
	case sc.key != nil:
		f.from = sc.name.SQL() + " FORCE INDEX (PRIMARY)"
	default:
		f.from = sc.name.SQL() + " USE INDEX ()"
	}
	if sc.key != nil && len(sc.snap.conns) > 1 {
		f.splitter = &splitter{key: sc.key, query: "SELECT " + sc.reader.SelectionOf(sc.key.places()) + " FROM " + f.from, rows: firstRangeRows}
	}
	go func() {
		defer close(f.ranges)
		f.hold(ctx, f.snap.conns[0], f.lead)
	}()
	return f
}

// batches yields the rows in order. It ends with the first range that has been cut short.
func (f *fetch) batches(yield func(*rowBatch) bool) {
	for r := range f.ranges {
		for batch := range r.batches {
			if !yield(batch) {
				return
			}
			r.buffer.recycle(batch)
		}
		if !r.whole {
			return
		}
		f.complete = r.end == nil
	}
}

// wait returns, once every connection has released the table, why the receiver has not had every row.
func (f *fetch) wait() error {
	defer f.release(nil)
	for range f.ranges { //nolint:revive // The ranges that are left are discarded.
	}
	if f.broken != nil || f.complete {
		return f.broken
	}
	return context.Cause(f.holding)
}

// lead locks the table, and probes it until every connection has read its ranges.
func (f *fetch) lead(ctx context.Context, conn *Conn) error {
	if err := conn.Exec(ctx, "SELECT 1 FROM "+f.from+" LIMIT 0"); err != nil {
		return err
	}
	var probing sync.WaitGroup
	defer probing.Wait()
	read := make(chan struct{})
	defer close(read)
	if f.snap.server.MariaDB {
		f.snap.retain(ctx, f.from)
	} else {
		probing.Go(func() { f.probe(ctx, read) })
	}
	f.fail(f.readRanges(ctx, conn))
	f.helpers.Wait()
	return nil
}

// startHelpers has the snapshot's other connections read ranges too.
func (f *fetch) startHelpers(ctx context.Context) {
	for _, conn := range f.snap.conns[1:] {
		f.helpers.Go(func() { f.hold(ctx, conn, f.readRanges) })
	}
}

// fail ends the fetch for the error of a query, unless that is nil.
func (f *fetch) fail(err error) {
	if err != nil {
		f.release(f.snap.server.classifyTableError(f.scan.name, err))
	}
}

// hold runs read on a connection, cancels its query once holding ends, and then releases the connection's locks.
func (f *fetch) hold(ctx context.Context, conn *Conn, read func(context.Context, *Conn) error) {
	if err := conn.Exec(ctx, "SAVEPOINT one_table"); err != nil {
		f.breakOff(conn, err)
		return
	}
	var cancelling sync.WaitGroup
	queried := make(chan struct{})
	cancelling.Go(func() {
		select {
		case <-queried:
		case <-f.holding.Done():
			conn.cancel(ctx, &f.snap.prober, queried)
		}
	})
	f.fail(read(ctx, conn))
	close(queried)
	cancelling.Wait()
	if cause := context.Cause(f.holding); cause != nil {
		if !IsTableError(cause) && !errors.Is(cause, errAwaited) {
			f.breakOff(conn, cause)
			return
		}
		_ = conn.Exec(ctx, "DO 0") // A cancellation that came too late for the query strikes this statement.
	}
	if err := conn.Exec(ctx, "ROLLBACK TO SAVEPOINT one_table"); err != nil { // A deadlock, for one, ends the transaction.
		f.breakOff(conn, source.Interrupted(fmt.Errorf("read table %s: %w", f.scan.name, err)))
	}
}

// breakOff closes a connection after an error that ends the snapshot.
func (f *fetch) breakOff(conn *Conn, err error) {
	conn.Close()
	f.release(err)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.broken == nil {
		f.broken = err
	}
}

// probe ends the fetch if a statement on the table has to queue.
func (f *fetch) probe(ctx context.Context, read <-chan struct{}) {
	// MySQL waits at least a second for a lock, unless this hint ends the wait sooner.
	probe := "SELECT /*+ MAX_EXECUTION_TIME(300) */ 1 FROM " + f.from + " LIMIT 0"
	if f.scan.query != "" { // A user's query may take long to plan.
		probe = "SELECT 1 FROM " + f.from + " LIMIT 0"
	}
	for {
		select {
		case <-read:
			return
		case <-f.holding.Done():
			return
		case <-time.After(probeInterval):
		}
		if _, err := f.snap.prober.query(ctx, probe); isServerError(err) {
			f.release(errAwaited)
		} else if err != nil {
			f.release(err)
		}
	}
}
