package pg

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

// yieldGrace is the time that a caller gets to store its progress before it loses its snapshot.
const yieldGrace = time.Second

// MaxSetbacks is how often in a row a snapshot may lose its work to a statement that waits for its transaction to end.
// After that it makes such statements wait until it has progress that it can keep, so that frequent index builds cannot
// keep it from finishing. A snapshot that goes on from where it stopped loses nothing.
const MaxSetbacks = 3

const awaitedQuery = `SELECT EXISTS (SELECT FROM pg_locks WHERE locktype = 'virtualxid' AND NOT granted AND pg_blocking_pids(pid) && $1)`

// YieldSnapshot watches for sessions that wait for the Scanner's transactions to end, as CREATE INDEX CONCURRENTLY does
// for every older transaction, whatever that has locked. If it finds one, it closes awaited. Unless stop is called
// within yieldGrace, it then breaks all the Scanner's connections.
//
// It is for a caller that can go on under a new transaction snapshot.
func (s *Scanner) YieldSnapshot(ctx context.Context) (awaited <-chan struct{}, stop func()) {
	waiting, stopped := make(chan struct{}), make(chan struct{})
	var watching sync.WaitGroup
	watching.Go(func() {
		if !s.watcher.awaitWaiter(ctx, s.connections, stopped) {
			return
		}
		close(waiting)
		if sleepUnlessClosed(stopped, yieldGrace) {
			for _, conn := range s.connections() {
				_ = conn.PgConn().Conn().Close()
			}
		}
	})
	return waiting, func() {
		close(stopped)
		watching.Wait()
	}
}

// awaitWaiter reports true once a session waits for the transaction of one of the connections, or false once stopped is
// closed.
func (w *LockWatcher) awaitWaiter(ctx context.Context, conns func() []*pgx.Conn, stopped <-chan struct{}) bool {
	for sleepUnlessClosed(stopped, watchInterval) {
		if w.isAwaited(ctx, conns()) {
			return true
		}
	}
	return false
}

// isAwaited reports whether a session waits for the transaction of one of the connections. If it cannot tell, it assumes not.
func (w *LockWatcher) isAwaited(ctx context.Context, conns []*pgx.Conn) (awaited bool) {
	pids := make([]int32, len(conns))
	for i, conn := range conns {
		pids[i] = sessionOf(conn.PgConn()).pid
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.side.open(ctx, conns[0].PgConn()) == nil && w.side.queryValue(ctx, &awaited, awaitedQuery, pids) == nil && awaited
}
