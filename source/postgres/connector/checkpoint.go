package connector

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// resume loads the stored offset into the task.
func (t *task) resume() error {
	found, err := t.Output.Resume(t.Stop)
	if err != nil {
		return err
	}
	if t.Stored, t.snapshots, err = parseOffset(found); err != nil {
		return err
	}
	t.reached, t.midSnapshot, t.earlier = t.Stored.start(), t.Stored.midSnapshot(), t.Stored.delivered()
	t.isNew = !t.Stored.exists()
	t.sent, t.inherited, t.last = t.earlier, t.Stored.Format == 0, t.Stored.lastCommit()
	t.origin = &envelope.Origin{PriorLSN: t.Stored.LastCommit, TimeMicros: cmp.Or(t.Stored.TimeMicros, time.Now().UnixMicro())}
	return nil
}

// store makes all that was sent durable, with the present offset.
func (t *task) store(ctx context.Context) error { return t.Store(ctx, t.Offset()) }

// Offset implements debezium.Database.
func (t *task) Offset() offset {
	now := offset{
		LSN: uint64(t.reached), LastCommit: t.origin.PriorLSN, TimeMicros: t.origin.TimeMicros,
		Format: offsetFormat, Source: t.identity, Timeline: t.history.Timeline,
		PartTxID: t.sent.txID, PartLSN: t.sent.upTo, PartAtLast: t.sent.atLast,
		Commit: t.last.encode(t.reached), Hidden: t.catalog.hidden.Encode(),
	}
	if t.midSnapshot {
		now.Snapshot = true
	}
	if t.snapshots.Progress != nil || t.snapshots.Incremental != nil || len(t.snapshots.Blocking) > 0 || len(t.snapshots.Backfills) > 0 {
		requested, _ := json.Marshal(t.snapshots) // The value has no type that can fail to marshal.
		now.Requested = string(requested)
	}
	return now
}

// Confirm implements debezium.Database. The slot never moves past a stored offset, so a slot that is ahead of one of
// Tailrace's offsets means a gap.
func (t *task) Confirm(stored offset) {
	if t.movesSlot {
		t.confirmed.Store(stored.LSN)
	}
}
