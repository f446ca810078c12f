package pg

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tailrace-cdc/tailrace/source"
)

// DDL that waits for one of our locks makes every later query of that table wait behind it.
// This file keeps such waits short.
const (
	// watchInterval is about the longest that DDL waits for us, and the shortest time that we work between two DDL
	// statements.
	watchInterval = 500 * time.Millisecond
	// cancelInterval paces the cancel requests, since one that arrives between two statements has no effect.
	cancelInterval = 100 * time.Millisecond
)

// ErrYielded means that a statement was cancelled because another session waited for its locks. It can be run again.
var ErrYielded = source.Interrupted(errors.New("the read yielded to a statement that waited for its table"))

// ReleasingLocks calls run in a savepoint of the connection's transaction, and rolls back to it.
// The transaction keeps its snapshot and none of the locks, even if a statement fails.
func ReleasingLocks(ctx context.Context, conn *pgx.Conn, run func() error) error {
	if _, err := conn.Exec(ctx, "SAVEPOINT locks"); err != nil {
		return Classify(err)
	}
	err := run()
	_, rollbackErr := conn.Exec(ctx, "ROLLBACK TO locks; RELEASE locks")
	return cmp.Or(err, Classify(rollbackErr))
}

// LockWatcher makes statements yield to the sessions that wait for their locks. It looks for such sessions on a
// connection of its own. The zero value is ready to use, and may serve several connections to one server at once.
type LockWatcher struct {
	mu   sync.Mutex
	side sideConn
}

// Hold is ReleasingLocks for statements that may run long. Once another session waits for one of
// their locks, it closes contended, cancels the running statement, and returns ErrYielded.
// If run waits for anything but the server, it must stop waiting when contended is closed.
func (w *LockWatcher) Hold(ctx context.Context, conn *pgx.Conn, run func(contended <-chan struct{}) error) error {
	_ = w.connect(ctx, conn) // Without a connection, blocks assumes that a session is waiting.
	return ReleasingLocks(ctx, conn, func() error {
		contended, finished := make(chan struct{}), make(chan struct{})
		var watching sync.WaitGroup
		watching.Go(func() { w.watch(ctx, conn.PgConn(), contended, finished) })
		err := run(contended)
		close(finished)
		watching.Wait() // No cancel request may hit a later statement.
		if isClosed(contended) && HasCode(err, pgerrcode.QueryCanceled) {
			return ErrYielded
		}
		return err
	})
}

// Close closes the watcher's connection.
func (w *LockWatcher) Close(ctx context.Context) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.side.close(ctx)
}

func (w *LockWatcher) connect(ctx context.Context, beside *pgx.Conn) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.side.open(ctx, beside.PgConn())
}

func (w *LockWatcher) watch(ctx context.Context, holder *pgconn.PgConn, contended chan<- struct{}, finished <-chan struct{}) {
	for blocking := false; !blocking; blocking = w.blocks(ctx, holder) {
		if !sleepUnlessClosed(finished, watchInterval) {
			return
		}
	}
	close(contended)
	for sleepUnlessClosed(finished, cancelInterval) {
		timed, cancel := context.WithTimeout(ctx, CleanupTimeout)
		_ = holder.CancelRequest(timed) // The request is repeated until it works.
		cancel()
	}
}

// blocksQuery ignores a session that only queues behind our own request for a lock, since that session also waits for
// whoever we wait for. On a standby only the replay takes exclusive locks, and pg_blocking_pids does not know its process.
const blocksQuery = `
WITH locks AS MATERIALIZED (SELECT pid, database, relation, mode, granted FROM pg_locks WHERE locktype = 'relation')
SELECT EXISTS (
  SELECT FROM locks held JOIN locks wanted USING (database, relation)
  WHERE held.pid = $1 AND held.granted AND NOT wanted.granted
    AND ((pg_is_in_recovery() AND wanted.mode = 'AccessExclusiveLock') OR $1 = ANY(pg_blocking_pids(wanted.pid))))`

// blocks reports whether a session waits for one of the holder's locks. If it cannot tell, it assumes so.
func (w *LockWatcher) blocks(ctx context.Context, holder *pgconn.PgConn) (blocks bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	err := w.side.queryValue(ctx, &blocks, blocksQuery, sessionOf(holder).pid)
	return blocks || err != nil
}

// sleepUnlessClosed sleeps, and reports true. It returns false as soon as done is closed.
func sleepUnlessClosed(done <-chan struct{}, pause time.Duration) bool {
	select {
	case <-done:
		return false
	case <-time.After(pause):
		return true
	}
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}
