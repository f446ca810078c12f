package postgres

import (
	"context"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/source/postgres/slotguard"
)

// HasSlot implements driver.SlotConn.
func (s *Source) HasSlot(ctx context.Context, slot string) (bool, error) {
	usage, err := slotguard.Find(ctx, s.conn, slot)
	return usage != nil, err
}

// Describe implements driver.Conn. It goes by the slot, which never passes the stored checkpoint.
func (s *Source) Describe(ctx context.Context, slot string, at envelope.Checkpoint, stage *driver.Stage) error {
	usage, err := slotguard.Find(ctx, s.conn, slot)
	switch {
	case err != nil:
		return err
	case usage == nil && at.Position == envelope.Position{}:
		stage.Detail = "there is no slot until the initial snapshot is complete"
	case usage == nil || usage.Lost:
		return check.Errorf("slot %s is gone, or has lost WAL", slot).
			WithFix("unless the mirror takes a new snapshot by itself (see on.gap and wal.ceiling), check --source, or use tailrace mirror resync")
	default:
		stage.Lag, stage.Detail = &driver.Lag{Count: usage.Unread, Unit: "bytes"}, "slot "+slot+" "+usage.Summary()
	}
	return nil
}

// Reached returns the LSN below which a position has every commit, or 0 for a position that is not Postgres's.
func Reached(p envelope.Position) uint64 {
	b, _ := parseResumeToken(p.Token)
	return uint64(b.reached)
}
