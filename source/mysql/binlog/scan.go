package binlog

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source"
	"github.com/tailrace-cdc/tailrace/source/internal/snapshot"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
	"github.com/tailrace-cdc/tailrace/source/mysql/value"
)

// probeInterval paces the search for statements that wait for a scan.
const probeInterval = 100 * time.Millisecond

// errAwaited ends a query that another session is waiting for.
var errAwaited = errors.New("another session waits for the table")

// ErrYielded is the ErrAltered of a table that a snapshot can no longer read, since the snapshot has yielded to DDL.
var ErrYielded error = yieldedError{}

type yieldedError struct{}

func (yieldedError) Error() string { return "the snapshot yielded to DDL" }
func (yieldedError) Unwrap() error { return ErrAltered }

// Read calls each with the rows of a table, or with those of query if that is not empty. A row stays valid while the
// next is handled, and may come with a *value.UnrepresentableError. DDL waits for about a second at most, however slow
// each is. After an error for which IsTableError is true, another table may be read.
func (s *Snapshot) Read(ctx context.Context, name ddl.Name, query string, r *value.Reader, each func(envelope.Row, error) error) error {
	sc := &scan{Snapshot: s, name: name, selection: r.Selection(), from: name.SQL() + " USE INDEX ()", custom: query != ""}
	if sc.custom {
		sc.from = "(" + query + "\n) AS given"
	}
	throttle := snapshot.NewThrottle(s.RowsPerSecond)
	deliver := func(values []mysql.FieldValue) error {
		if err := throttle.Wait(ctx); err != nil {
			return err
		}
		return each(r.DecodeQueryRow(values))
	}
	for {
		if err := sc.run(ctx, deliver); !errors.Is(err, errAwaited) {
			return err
		} else if sc.custom && sc.rows > 0 { // A user's query may give its rows in another order the next time.
			return ErrYielded
		}
	}
}

// A scan reads one table of a snapshot, and yields to any session that waits for the table.
//
// A query holds its table's metadata lock. DDL waits for that lock, and every later statement on the table queues
// behind the DDL. Seeing that another user's session waits takes a privilege, so a second session probes the table as
// the application would. If the probe has to queue, the scan cancels its query and releases the lock. Its transaction
// lives on, so a later query sees the same rows in the same order, that of the clustered index, and skips the rows that
// were read. On MariaDB, see retainedLocks.
//
// The query is read in a goroutine of its own, so that it can be ended while the receiver is stalled.
type scan struct {
	*Snapshot
	name            ddl.Name
	selection, from string
	custom          bool // from is a user's query

	// rows counts the rows that the queries have handed over, and lastRow is the hash of the last of them.
	rows    uint64
	lastRow uint64
	// begun is set once the receiver has had a batch.
	begun bool
}

// run delivers the rows of one query.
func (sc *scan) run(ctx context.Context, deliver func([]mysql.FieldValue) error) error {
	holding, release := context.WithCancelCause(ctx)
	defer release(nil)
	batches := make(chan *rowBatch)
	var fetchErr error
	go func() {
		defer close(batches)
		fetchErr = sc.retained.explain(sc.fetch(ctx, holding, release, batches))
	}()
	batch, more := <-batches
	err := sc.checkUnaltered(ctx) // By now the binlog has all DDL that came before the query.
	sc.begun = sc.begun || more
	for ; more; batch, more = <-batches {
		if err == nil {
			err = batch.each(deliver)
		}
		if err != nil {
			release(err)
		}
	}
	if err != nil {
		return err
	}
	return fetchErr
}

// checkUnaltered returns ErrAltered if DDL has touched the table. A scan that has begun may go on after DDL that has
// left its columns as they were. If that DDL has rebuilt the table, the server rejects the query.
func (sc *scan) checkUnaltered(ctx context.Context) error {
	if err := sc.Advance(ctx); err != nil {
		return err
	}
	if sc.Saw(sc.name) && (!sc.begun || sc.sawRewrite(sc.name)) {
		return ErrAltered
	}
	return nil
}

// fetch locks the table and sends its remaining rows, until holding ends. After that it does not wait for the receiver.
func (sc *scan) fetch(ctx, holding context.Context, release context.CancelCauseFunc, out chan<- *rowBatch) error {
	if err := sc.conn.Exec(ctx, "SAVEPOINT one_table"); err != nil {
		return err
	}
	var rest *rowBatch
	err := sc.conn.Exec(ctx, "SELECT 1 FROM "+sc.from+" LIMIT 0")
	if err == nil {
		if sc.server.MariaDB {
			sc.retain(ctx, sc.from)
		}
		var watching sync.WaitGroup
		queried := make(chan struct{})
		watching.Go(func() { sc.watch(ctx, holding, release, queried) })
		rest, err = sc.query(ctx, holding, release, out)
		close(queried)
		watching.Wait()
	}
	err = sc.server.classifyTableError(sc.name, err)
	if holding.Err() != nil {
		err = context.Cause(holding)
		_ = sc.conn.Exec(ctx, "DO 0") // A cancellation that came too late for the query strikes this statement.
	}
	if err != nil && !IsTableError(err) && !errors.Is(err, errAwaited) {
		sc.conn.Close()
		return err
	}
	if unlocking := sc.conn.Exec(ctx, "ROLLBACK TO SAVEPOINT one_table"); unlocking != nil { // A deadlock, for one, ends the transaction.
		return source.Interrupted(fmt.Errorf("read table %s: %w", sc.name, unlocking))
	}
	if err == nil {
		out <- rest
	}
	return err
}

// query sends full batches, and returns the rest. It reads the last row of an earlier query again, to be sure of its place.
func (sc *scan) query(ctx, holding context.Context, release context.CancelCauseFunc, out chan<- *rowBatch) (*rowBatch, error) {
	text, overlaps := "SELECT "+sc.selection+" FROM "+sc.from, sc.rows > 0
	if overlaps {
		text += fmt.Sprintf(" LIMIT %d, %d", sc.rows-1, int64(math.MaxInt64))
	}
	filling, spare := new(rowBatch), new(rowBatch)
	err := sc.conn.stream(ctx, text, func(values []mysql.FieldValue) {
		if overlaps {
			overlaps = false
			if hashRow(values) != sc.lastRow {
				release(ErrYielded)
			}
			return
		}
		filling.add(values)
		if !filling.isFull() {
			return
		}
		if holding.Err() == nil {
			select {
			case out <- filling: // The channel has no buffer, so the receiver is done with the spare one.
				sc.rows, sc.lastRow = sc.rows+uint64(filling.rows), hashRow(values)
				filling, spare = spare, filling
			case <-holding.Done():
			}
		}
		filling.reset()
	})
	if err == nil && overlaps {
		err = ErrYielded
	}
	return filling, err
}

// watch probes the table until the query has ended, and cancels the query once holding ends.
func (sc *scan) watch(ctx, holding context.Context, release context.CancelCauseFunc, queried <-chan struct{}) {
	// MySQL waits at least a second for a lock, unless this hint ends the wait sooner.
	probe := "SELECT /*+ MAX_EXECUTION_TIME(300) */ 1 FROM " + sc.from + " LIMIT 0"
	if sc.custom { // A user's query may take long to plan.
		probe = "SELECT 1 FROM " + sc.from + " LIMIT 0"
	}
	for holding.Err() == nil {
		select {
		case <-queried:
			return
		case <-holding.Done():
		case <-time.After(probeInterval):
			if sc.server.MariaDB { // On MariaDB, watchRetained does the probing.
				continue
			}
			if _, err := sc.prober.query(ctx, probe); isServerError(err) {
				release(errAwaited)
			} else if err != nil {
				release(err)
			}
		}
	}
	sc.conn.cancel(ctx, &sc.prober, queried)
}
