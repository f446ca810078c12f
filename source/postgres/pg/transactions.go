package pg

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/internal/retry"
)

// visibilityBackoff paces the queries of AwaitVisible.
var visibilityBackoff = retry.Backoff{First: time.Millisecond, Longest: 200 * time.Millisecond}

// CurrentVisibility returns what a query on the connection sees now.
func CurrentVisibility(ctx context.Context, conn *pgx.Conn) (v Visibility, err error) {
	err = conn.QueryRow(ctx, "SELECT pg_current_snapshot()::text").Scan(&v)
	return v, Classify(err)
}

// AwaitVisible waits until queries see a transaction that has been streamed, and reports whether they do. It gives up
// after the timeout, or once keepWaiting returns false. keepWaiting may be nil, and is called each time that the
// transaction is not visible.
func AwaitVisible(ctx context.Context, conn *pgx.Conn, xid uint32, timeout time.Duration, keepWaiting func() (bool, error)) (bool, error) {
	deadline := time.Now().Add(timeout)
	for attempt := 1; ; attempt++ {
		v, err := CurrentVisibility(ctx, conn)
		if err != nil || v.Sees(xid) {
			return err == nil, err
		}
		if keepWaiting != nil {
			if keep, err := keepWaiting(); err != nil || !keep {
				return false, err
			}
		}
		if time.Now().After(deadline) || retry.Sleep(ctx, visibilityBackoff.After(attempt)) != nil {
			return false, ctx.Err()
		}
	}
}

const writersQuery = `
WITH RECURSIVE family (oid) AS (SELECT $1::oid UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = family.oid),
locks AS MATERIALIZED (SELECT * FROM pg_locks)
SELECT array_agg(DISTINCT own.transactionid::text::bigint)
FROM locks held JOIN locks own USING (virtualtransaction)
WHERE held.database = (SELECT oid FROM pg_database WHERE datname = current_database())
  AND held.relation IN (TABLE family) AND held.mode <> 'AccessShareLock' AND held.granted
  AND own.locktype = 'transactionid' AND own.mode = 'ExclusiveLock'`

// Writers returns the open and the prepared transactions that may have written to a table, its partitions or its children.
// Publishing a table does not wait for them, and what they wrote before is never streamed. So a snapshot has to see them.
func Writers(ctx context.Context, conn *pgx.Conn, table uint32) (Unseen, error) {
	var ids []uint32
	err := conn.QueryRow(ctx, writersQuery, table).Scan(&ids)
	return ids, Classify(err)
}
