package connector

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// resume takes up the stored offset.
func (t *task) resume() error {
	found, err := t.Output.Resume(t.stop)
	if err != nil {
		return err
	}
	if t.stored, t.agenda, err = parseOffset(found); err != nil {
		return err
	}
	t.reached, t.midSnapshot, t.earlier = t.stored.start(), t.stored.midSnapshot(), t.stored.delivered()
	t.isNew = !t.stored.exists()
	t.sent, t.inherited, t.last = t.earlier, t.stored.Format == 0, t.stored.lastCommit()
	t.origin = &envelope.Origin{PriorLSN: t.stored.LastCommit, TimeMicros: cmp.Or(t.stored.TimeMicros, time.Now().UnixMicro())}
	return nil
}

// storeIfDue paces store.
func (t *task) storeIfDue(ctx context.Context) error {
	if !t.StoreIsDue(t.storedAt, t.busy) && !t.inbox.Unsettled() {
		return nil
	}
	return t.store(ctx)
}

// release comes before a wait of any length, through which no record may be held.
func (t *task) release(ctx context.Context) error {
	if !t.Output.Holding() {
		return nil
	}
	return t.store(ctx)
}

// store makes all that was sent durable, and only then lets the slot move. It
// never moves further, so a slot that is ahead of one of our offsets means a gap.
func (t *task) store(ctx context.Context) error {
	now := offset{
		LSN: uint64(t.reached), LastCommit: t.origin.PriorLSN, TimeMicros: t.origin.TimeMicros, Format: offsetFormat, Source: t.identity, Timeline: t.history.Timeline,
		PartTxID: t.sent.txID, PartLSN: t.sent.upTo, PartAtLast: t.sent.atLast,
		Commit: t.last.encode(t.reached), Hidden: t.catalog.hidden.Encode(),
	}
	if t.midSnapshot {
		now.Snapshot = true
	}
	if t.agenda.First != nil || t.agenda.Incremental != nil || len(t.agenda.Blocking) > 0 || len(t.agenda.Backfills) > 0 {
		requested, err := json.Marshal(t.agenda)
		if err != nil {
			return err
		}
		now.Requested = string(requested)
	}
	if now != t.stored || t.busy || t.Output.Holding() {
		encoded, err := json.Marshal(now)
		if err == nil {
			err = t.Output.Store(ctx, encoded)
		}
		if err != nil {
			return err
		}
	}
	t.emit.Stored()
	t.stored, t.storedAt, t.busy = now, time.Now(), false
	if t.movesSlot {
		t.confirmed.Store(now.LSN)
	}
	return t.inbox.Settle(ctx)
}
