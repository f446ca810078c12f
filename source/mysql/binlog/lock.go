package binlog

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/tailrace-cdc/tailrace/source"
)

// MySQL does not report the binlog position of a transaction snapshot. So the snapshot has to begin while nothing
// commits, either by luck or under a lock.

const (
	// lockTimeout bounds the time for which writers queue behind a lock that is being taken.
	lockTimeout = time.Second
	// lockLifetime is the seconds after which the server ends a silent session that holds the lock.
	lockLifetime = 2
	// A moment without commits is looked for so many times, with this pause between.
	samples, samplePause = 50, 5 * time.Millisecond
)

// ErrBusy means that a snapshot found no moment without commits, and could not get its lock.
var ErrBusy = source.Interrupted(errors.New("a snapshot needs a moment without writes, and the server is busy or a long transaction is in the way"))

// beginBetweenCommits begins the snapshot in some sessions without a lock. It reports false if the server was
// committing at every attempt.
func (s *Snapshot) beginBetweenCommits(ctx context.Context, server *Server, conns []*Conn) (bool, error) {
	for range samples {
		before, err := server.End(ctx)
		if err != nil {
			return false, err
		}
		// A transaction owns its GTID, or counts as anonymous, from before it is in the binlog until it is visible.
		owned, err := conns[0].Value(ctx, "SELECT @@global.gtid_owned")
		if err != nil {
			return false, err
		}
		anonymous, err := conns[0].Query(ctx, "SHOW GLOBAL STATUS LIKE 'Ongoing_anonymous_transaction_count'")
		if err != nil {
			return false, err
		}
		if owned == "" && len(anonymous) == 1 && anonymous[0][1] == "0" {
			if err := begin(ctx, conns); err != nil {
				return false, err
			}
			if s.At, err = server.End(ctx); err != nil || s.At.LSN() == before.LSN() {
				return err == nil, err
			}
		}
		time.Sleep(samplePause)
	}
	return false, nil
}

// beginUnderLock begins the snapshot while it holds up the writers of the given tables for a moment.
//
// FLUSH TABLES WITH READ LOCK is no substitute for a user who may not lock the tables. It flushes every table, and
// statements on a table that a long query has open then wait for that query to end, even if the lock is given up.
func (s *Snapshot) beginUnderLock(ctx context.Context, server *Server, tables []Listed) error {
	locker, err := server.Connect(ctx)
	if err != nil {
		return err
	}
	defer locker.Quit()
	statement, locks := "DO 0", make([]string, len(tables))
	for i, t := range tables {
		locks[i], statement = t.SQL()+" READ", "LOCK TABLES "
	}
	switch err = server.lock(ctx, locker, statement+strings.Join(locks, ", ")); {
	case isDenied(err):
		return fmt.Errorf("%w; %w", ErrBusy, server.lockGrant())
	case hasCode(err, mysql.ER_LOCK_WAIT_TIMEOUT, mysql.ER_QUERY_INTERRUPTED, mysql.ER_LOCK_DEADLOCK, mysql.ER_NO_SUCH_TABLE, mysql.ER_BAD_DB_ERROR):
		return ErrBusy
	case err != nil:
		return err
	}
	if err = begin(ctx, s.conns); err == nil {
		s.At, err = server.End(ctx)
	}
	if err == nil && locker.Exec(ctx, "UNLOCK TABLES") != nil { // Only a lock that is still held was held all along.
		return ErrBusy
	}
	return err
}

// lock runs a LOCK TABLES statement, and cancels it after lockTimeout. The server's own timeout starts anew with each
// table.
func (s *Server) lock(ctx context.Context, locker *Conn, statement string) error {
	if err := locker.Exec(ctx, fmt.Sprintf("SET lock_wait_timeout = %d, wait_timeout = %d", lockTimeout/time.Second, lockLifetime)); err != nil {
		return err
	}
	var timing sync.WaitGroup
	defer timing.Wait()
	done := make(chan struct{})
	defer close(done)
	timing.Go(func() {
		select {
		case <-done:
		case <-time.After(lockTimeout):
			locker.cancel(ctx, &s.control, done)
		}
	})
	return locker.Exec(ctx, statement)
}
