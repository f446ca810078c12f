package connector

import (
	"context"
	"fmt"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// A commit stays invisible for as long as it waits for a synchronous standby. After ddlTimeout, the connector continues
// with what the log says of a table. After visibilityTimeout, the run is retried.
const (
	ddlTimeout        = 10 * time.Second
	visibilityTimeout = time.Minute
)

const stillAlteringQuery = `
SELECT EXISTS (
  SELECT FROM pg_locks own JOIN pg_locks held USING (virtualtransaction)
  WHERE own.locktype = 'transactionid' AND own.mode = 'ExclusiveLock' AND own.transactionid::text = $1::bigint::text
    AND held.relation = $2 AND held.mode NOT IN ('AccessShareLock', 'RowShareLock', 'RowExclusiveLock'))`

// awaitDDL waits until the catalog shows what the open transaction did to a
// table. A commit is streamed a moment before others see it, and longer if it waits for a standby.
func (t *task) awaitDDL(ctx context.Context, oid uint32) error {
	xid := uint32(t.origin.TxID)
	_, err := pg.AwaitVisible(ctx, t.conn, xid, ddlTimeout, func() (altering bool, err error) {
		err = t.conn.QueryRow(ctx, stillAlteringQuery, int64(xid), oid).Scan(&altering)
		return altering, err
	})
	if err != nil {
		return pg.Classify(fmt.Errorf("look for a schema change that is still committing: %w", err))
	}
	return nil
}

// awaitVisible waits until queries see the open transaction.
func (t *task) awaitVisible(ctx context.Context) error {
	visible, err := pg.AwaitVisible(ctx, t.conn, uint32(t.origin.TxID), visibilityTimeout, func() (bool, error) {
		t.Alive()
		return true, nil
	})
	if visible || err != nil {
		return err
	}
	return source.Interrupted(check.Errorf("transaction %d is in the log, and still not visible after %s", t.origin.TxID, visibilityTimeout).
		WithFix("check the synchronous standbys that its commit waits for"))
}
