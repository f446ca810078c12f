package connector

import (
	"context"
	"fmt"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// prepareStream brings the slot, the publication and the offset to where streaming can start. If a snapshot is wanted,
// it takes or plans that.
func (t *task) prepareStream(ctx context.Context, slot pg.Slot, snapshot bool) error {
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
		snapshot, t.Stored = true, offset{}
		t.earlier, t.sent = delivered{}, delivered{}
		t.reached, t.origin.PriorLSN, t.last = 0, 0, lastCommit{}
	}
	if gap != "" || snapshot != t.midSnapshot { // The stored progress is that of another snapshot than the next.
		t.snapshots.Progress = nil
	}
	if err := t.publish(t.Stop, slot, snapshot); err != nil {
		return pg.Classify(err)
	}
	if snapshot {
		if err := t.Wait(ctx, t.Settings().Snapshot.Delay); err != nil {
			return err
		}
	}
	// Without an offset, the snapshot replaces all that a slot of another plugin holds. A lost slot holds nothing.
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
		return t.createSlot(ctx, snapshot)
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
	// The changes since the offset are sent first, because a snapshot would not show their deletes.
	if err := t.planSnapshot(t.Settings().Snapshot.SnapshotRequest); err != nil || t.Stored.exists() {
		return err
	}
	t.skipTo(t.pending.at)
	return t.takeSnapshot(ctx)
}

// createSlot creates the slot, and sends the snapshot that the slot exports if one is wanted.
func (t *task) createSlot(ctx context.Context, snapshot bool) error {
	t.server.LogSlotWait(ctx, t.Logger, "creating the replication slot", "slot", t.slot.Name)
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
