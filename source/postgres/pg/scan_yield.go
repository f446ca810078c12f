package pg

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

// yieldGrace is the time that a caller gets to store its progress before it loses its snapshot.
const yieldGrace = time.Second

const awaitedQuery = `SELECT EXISTS (SELECT FROM pg_locks WHERE locktype = 'virtualxid' AND NOT granted AND pg_blocking_pids(pid) && $1)`

// YieldSnapshot is for a caller that can go on under a new snapshot. CREATE INDEX CONCURRENTLY and its kin wait
// for every older transaction to end, whatever that has locked. If one waits for the Scanner's, awaited is closed.
// Unless stop is called within a moment, all the Scanner's connections are then broken. Recruit comes first.
func (s *Scanner) YieldSnapshot(ctx context.Context) (awaited <-chan struct{}, stop func()) {
	conns := append([]*pgx.Conn{s.Conn}, s.workers...)
	waiting, stopped := make(chan struct{}), make(chan struct{})
	var watching sync.WaitGroup
	watching.Go(func() {
		for found := false; !found; found = s.watcher.isAwaited(ctx, conns) {
			if !sleepUnlessClosed(stopped, watchInterval) {
				return
			}
		}
		close(waiting)
		if sleepUnlessClosed(stopped, yieldGrace) {
			for _, conn := range conns {
				_ = conn.PgConn().Conn().Close()
			}
		}
	})
	return waiting, func() {
		close(stopped)
		watching.Wait()
	}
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
