package connector

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/retry"
	"github.com/tailrace-cdc/tailrace/source"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

func (t *task) newSlot(name string) pg.NewSlot {
	if t.slot.Failover && !t.server.SynchronisesSlots() {
		t.Logger.Warn("slot.failover needs a primary of Postgres 17 or later, and the slot is made without it")
		return pg.NewSlot{Name: name}
	}
	return pg.NewSlot{Name: name, Failover: t.slot.Failover}
}

// claimSlot takes the lock that keeps other Tailrace processes off the slot, and waits until no other reader, such as
// Debezium, has the slot open.
func (t *task) claimSlot(ctx context.Context) (slot pg.Slot, err error) {
	if err := t.server.CheckLogical(); err != nil {
		return slot, err
	}
	if err := t.connectAndClaim(ctx); err != nil {
		return slot, err
	}
	if t.identity, err = t.server.Identity(ctx, t.repl); err != nil {
		return slot, err
	}
	if !t.server.Standby {
		if t.history, err = pg.ReadHistory(ctx, t.repl); err != nil {
			return slot, err
		}
	}
	if err := t.finishReplacing(ctx); err != nil {
		return slot, err
	}
	for attempt := 0; ; attempt++ {
		switch slot, err = pg.ReadSlot(ctx, t.conn, t.slot.Name); {
		case err != nil || !slot.Exists:
			return slot, err
		case slot.Database != t.server.Database:
			return slot, check.Errorf("slot %s is not one of database %s", t.slot.Name, t.server.Database).
				WithFix("give each connector a slot.name of its own")
		case !slot.Active:
			return slot, nil
		case attempt >= t.slotRetries:
			return slot, source.Interrupted(check.Errorf("slot %s is in use", t.slot.Name).WithFix("stop the connector that reads it, or choose another slot.name"))
		}
		t.Logger.WarnContext(ctx, "waiting for the slot, which another process is reading", "slot", t.slot.Name)
		if err := t.Sleep(t.slotRetryDelay); err != nil {
			return slot, err
		}
	}
}

// connectAndClaim opens the replication connection, which holds the lock on the slot.
func (t *task) connectAndClaim(ctx context.Context) error {
	repl, err := pg.ConnectForReplication(t.Stop, t.address)
	if err != nil {
		return err
	}
	if err = pg.Claim(t.Stop, repl, t.slot.Name); err == nil {
		err = repl.Exec(ctx, "RESET search_path").Close()
	}
	if err != nil {
		disconnect(repl)
		return err
	}
	t.repl = repl
	return nil
}

// logEnd returns how far a replication stream could read at the moment.
func (t *task) logEnd(ctx context.Context) (end pglogrepl.LSN, err error) {
	err = t.conn.QueryRow(ctx, "SELECT "+pg.LogEndSQL).Scan(&end)
	return end, err
}

// leaveSlot drops the slot if slot.drop.on.stop applies, and otherwise logs that the slot retains WAL.
func (t *task) leaveSlot() {
	ctx, cancel := context.WithTimeout(context.Background(), pg.CleanupTimeout)
	defer cancel()
	conn, err := pg.Connect(ctx, t.address)
	if err != nil {
		return
	}
	defer disconnect(conn)
	for _, name := range []string{t.slot.Name, t.successor()} {
		if slot, _ := pg.ReadSlot(ctx, conn, name); !slot.Exists || slot.Database != t.server.Database || (slot.Active && t.stream == nil) {
			continue
		}
		if !t.dropSlot || !t.stoppedForGood() || dropWhenFree(ctx, conn, name) != nil {
			t.Logger.InfoContext(ctx, "the slot stays, and retains WAL until the next run", "to_drop_it", pg.DropStatement(name))
		}
	}
}

// stoppedForGood reports whether the run was stopped with no other run to follow it.
func (t *task) stoppedForGood() bool {
	return t.Stopping() && !errors.Is(context.Cause(t.Stop), plugin.ErrRestarting) && t.CheckLease() == nil
}

// dropWhenFree drops a slot as soon as the server has released it.
func dropWhenFree(ctx context.Context, conn *pgx.Conn, slot string) error {
	return retry.Poll(ctx, 50*time.Millisecond, func() (done bool, err error) {
		_, err = conn.Exec(ctx, pg.DropStatement(slot))
		if pg.HasCode(err, pgerrcode.ObjectInUse) {
			return false, nil
		}
		return true, err
	})
}
