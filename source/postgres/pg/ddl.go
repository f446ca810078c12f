package pg

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/internal/retry"
)

const (
	// ddlLockTimeout is just over a second, after which autovacuum gives up a lock that our DDL waits for.
	ddlLockTimeout = 1200 * time.Millisecond
	// ddlRetryPause lets the queries that queued behind one attempt run before the next.
	ddlRetryPause = 5 * time.Second
)

// TryDDL calls run, whose statements fail with LockNotAvailable instead of waiting long for a lock.
func TryDDL(ctx context.Context, conn *pgx.Conn, run func() error) error {
	if _, err := conn.Exec(ctx, fmt.Sprintf("SET lock_timeout = %d", ddlLockTimeout.Milliseconds())); err != nil {
		return Classify(err)
	}
	err := run()
	_, resetErr := conn.Exec(ctx, "SET lock_timeout = 0")
	return cmp.Or(err, Classify(resetErr))
}

// RetryDDL repeats TryDDL until it gets its locks, or ctx ends.
func RetryDDL(ctx context.Context, conn *pgx.Conn, logger *slog.Logger, run func() error) error {
	for {
		err := TryDDL(ctx, conn, run)
		if !HasCode(err, pgerrcode.LockNotAvailable) && !HasCode(err, pgerrcode.DeadlockDetected) {
			return err
		}
		logger.InfoContext(ctx, "another session has locked a table, so the statement is tried again in a moment", "error", err)
		if err := retry.Sleep(ctx, ddlRetryPause); err != nil {
			return err
		}
	}
}
