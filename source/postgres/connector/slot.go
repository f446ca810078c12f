package connector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/source"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// begin brings the slot, the publication and the offset to where the stream can start.
func (t *task) begin(ctx context.Context, slot pg.Slot, snapshot bool) error {
	gap, err := t.findGap(ctx, slot)
	if err == nil && gap == "" {
		gap, err = t.findRestore(ctx, slot)
	}
	switch {
	case err != nil:
		return pg.Classify(err)
	case gap == "":
	case !snapshot && !t.Settings().Snapshot.OnGap:
		return errGap(gap)
	default:
		t.Logger.WarnContext(ctx, "starting over with a snapshot, which has no record for the rows deleted meanwhile", "because", gap)
		snapshot, t.Stored, t.earlier, t.sent, t.reached, t.origin.PriorLSN = true, offset{}, delivered{}, delivered{}, 0, 0
		t.last = lastCommit{}
	}
	if gap != "" || !snapshot || !t.midSnapshot {
		t.agenda.First = nil
	}
	if err := t.publish(t.Stop, slot, snapshot); err != nil {
		return pg.Classify(err)
	}
	if snapshot {
		if err := t.Wait(ctx, t.Settings().Snapshot.Delay); err != nil {
			return err
		}
	}
	// With no offset, a snapshot makes all that a useless slot holds moot.
	if slot.Exists && (slot.Lost || (slot.Plugin != "pgoutput" && snapshot && !t.Stored.exists())) {
		if _, err := t.conn.Exec(ctx, pg.DropStatement(t.slot.Name)); err != nil {
			return pg.Classify(fmt.Errorf("drop slot %s: %w", t.slot.Name, err))
		}
		slot = pg.Slot{}
	}
	t.midSnapshot = snapshot
	if snapshot && !t.Stored.exists() {
		t.begun = map[uint32]bool{}
	}
	if !slot.Exists {
		return t.beginAfresh(ctx, snapshot)
	}

	t.Started()
	t.skipTo(slot.Confirmed)
	if slot.Plugin != "pgoutput" {
		if err := t.replaceSlot(ctx, slot); err != nil {
			return err
		}
	}
	if !snapshot {
		return t.NotifyOutcome(ctx, debezium.Skipped)
	}
	// The changes since an offset go first: a snapshot would not tell of their deletes.
	if err := t.planSnapshot(t.Settings().Snapshot.SnapshotRequest); err != nil || t.Stored.exists() {
		return err
	}
	t.skipTo(t.pending.at)
	return t.takeSnapshot(ctx)
}

func errGap(gap string) error {
	return check.Errorf("%s", gap).
		WithFix("to go on with a new snapshot, which has no record for the rows deleted meanwhile, set snapshot.mode=when_needed")
}

func (t *task) beginAfresh(ctx context.Context, snapshot bool) error {
	t.Logger.InfoContext(ctx, "creating the replication slot, which waits for open transactions to end", "slot", t.slot.Name)
	start, exported, err := t.newSlot(t.slot.Name).Create(t.Stop, t.repl)
	if err != nil {
		return pg.Classify(err)
	}
	t.Started()
	// The slot's creation stands for the last transaction, since only a restore can bring a slot that is behind it.
	t.reached, t.last = start, lastCommit{end: start, micros: time.Now().UnixMicro()}
	if !snapshot {
		if err := t.NotifyOutcome(ctx, debezium.Skipped); err != nil {
			return err
		}
		return t.store(ctx)
	}
	if err := t.adoptSnapshot(ctx, t.Settings().Snapshot.SnapshotRequest, start, exported); err != nil {
		return err
	}
	// Any command ends the transaction that exported the snapshot, which an index build would wait for.
	if _, err := t.server.Identity(ctx, t.repl); err != nil {
		return err
	}
	return t.takeSnapshot(ctx)
}

func (t *task) newSlot(name string) pg.NewSlot {
	if t.slot.Failover && !t.server.SynchronisesSlots() {
		t.Logger.Warn("slot.failover needs a primary of Postgres 17 or later, and the slot is made without it")
		return pg.NewSlot{Name: name}
	}
	return pg.NewSlot{Name: name, Failover: t.slot.Failover}
}

// claimSlot shuts other processes out, and waits for a Debezium to let go.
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

// connectAndClaim opens the connection for the stream, which holds the right to the slot.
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

// findGap says why the slot cannot give all that follows the offset, or returns "".
func (t *task) findGap(ctx context.Context, slot pg.Slot) (string, error) {
	o, name := t.Stored, t.slot.Name
	position := pglogrepl.LSN(cmp.Or(o.Processed, o.LSN))
	end, err := t.logEnd(ctx)
	// Debezium's driver may confirm past the offset, so there only the start of the retained log tells.
	passed := slot.Restart > position || (o.Format > 0 && slot.Confirmed > position)
	switch {
	case err != nil:
		return "", err
	case slot.Lost:
		return fmt.Sprintf("the server removed WAL that slot %s needed (see max_slot_wal_keep_size)", name), nil
	case !o.exists():
		return "", nil
	case o.Source != "" && o.Source != t.identity:
		return "the stored offset is from another server or database", nil
	case !slot.Exists:
		return fmt.Sprintf("slot %s is gone, and with it the changes after %s", name, position), nil
	case o.Timeline != 0 && !t.server.Standby && !t.history.Has(o.Timeline, position):
		return fmt.Sprintf("the source's log has branched off before the stored position %s, as after a restore, or a failover to a standby that was behind", position), nil
	case passed && !t.trustSlot:
		return fmt.Sprintf("slot %s was moved or made anew, so the changes from %s to %s are gone", name, position, slot.Confirmed), nil
	case end < t.reached && !t.server.Standby:
		return fmt.Sprintf("the source's log ends at %s, before the stored position %s, as after a restore", end, position), nil
	default:
		return "", nil
	}
}

// logEnd returns how far the stream can go at the moment.
func (t *task) logEnd(ctx context.Context) (end pglogrepl.LSN, err error) {
	err = t.conn.QueryRow(ctx, `SELECT (CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_flush_lsn() END)::text`).Scan(&end)
	return end, err
}

// leaveSlot drops the slot if a stop is to, and otherwise says what it costs.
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
		if !t.dropSlot || !t.retired() || dropWhenFree(ctx, conn, name) != nil {
			t.Logger.InfoContext(ctx, "the slot stays, and retains WAL until the next run", "to_retire_it", pg.DropStatement(name))
		}
	}
}

// retired reports whether the run was stopped with no other to follow it.
func (t *task) retired() bool {
	return t.Stopping() && !errors.Is(context.Cause(t.Stop), plugin.ErrRestarting) && t.CheckLease() == nil
}

func dropWhenFree(ctx context.Context, conn *pgx.Conn, slot string) error {
	for {
		if _, err := conn.Exec(ctx, pg.DropStatement(slot)); !pg.HasCode(err, pgerrcode.ObjectInUse) {
			return err
		}
		time.Sleep(50 * time.Millisecond)
	}
}
