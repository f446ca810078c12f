package pg

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/internal/retry"
)

// visibilityBackoff paces the queries of AwaitVisible.
var visibilityBackoff = retry.Backoff{First: time.Millisecond, Longest: 200 * time.Millisecond}

const beginReading = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"

// BeginSnapshot opens a transaction that sees the present, and returns what that is. The caller ends the transaction,
// even after an error.
func BeginSnapshot(ctx context.Context, conn *pgx.Conn, server Server) (v Visibility, err error) {
	if server.Standby {
		v, err = beginOnStandby(ctx, conn)
	} else if _, err = conn.Exec(ctx, beginReading); err == nil {
		v, err = CurrentVisibility(ctx, conn)
	}
	if err != nil {
		return v, Classify(fmt.Errorf("take a transaction snapshot: %w", err))
	}
	return v, nil
}

// SnapshotOrigin returns the start time of the connection's transaction, and the first transaction id beyond its
// snapshot.
func SnapshotOrigin(ctx context.Context, conn *pgx.Conn) (micros int64, xid uint64, err error) {
	err = conn.QueryRow(ctx, `SELECT (extract(epoch FROM now()) * 1000000)::bigint, pg_snapshot_xmax(pg_current_snapshot())::text::bigint`).Scan(&micros, &xid)
	return micros, xid, err
}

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
		if err != nil || v.SeesStreamed(xid) {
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

// Writers are the transactions that may have written to a table, its partitions or its children. Publishing a table
// does not wait for them, and what they wrote before is never streamed. So a snapshot has to see them.
type Writers struct {
	ids Unseen
	// before is the id that the next transaction was to get, or 0 on a primary. A standby does not know which tables the
	// primary's transactions write to, so every earlier transaction counts.
	before uint32
}

// standbyWritersQuery uses age, which counts back from the next id. A snapshot's xmax may be before that id.
const standbyWritersQuery = `SELECT (xmax::text::bigint + age(xmax::xid)) & 4294967295 FROM pg_snapshot_xmax(pg_current_snapshot()) xmax`

// ListWriters returns the Writers among the transactions that are open or prepared.
func ListWriters(ctx context.Context, conn *pgx.Conn, server Server, table uint32) (w Writers, err error) {
	if server.Standby {
		err = conn.QueryRow(ctx, standbyWritersQuery).Scan(&w.before)
	} else {
		err = conn.QueryRow(ctx, writersQuery, table).Scan((*[]uint32)(&w.ids))
	}
	return w, Classify(err)
}

// Ended reports whether all the Writers had ended before a query.
func (w *Writers) Ended(v Visibility) bool {
	return w.ids.AllSeen(v) && (w.before == 0 || !precedes(v.oldest, w.before))
}

// String names the Writers, for a log.
func (w *Writers) String() string {
	if w.before != 0 {
		return fmt.Sprintf("all before %d", w.before)
	}
	return fmt.Sprint(w.ids)
}
