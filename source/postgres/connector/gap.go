package connector

import (
	"cmp"
	"context"
	"fmt"

	"github.com/jackc/pglogrepl"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// findGap returns the reason why the slot cannot supply all that follows the offset, or "" if it can.
func (t *task) findGap(ctx context.Context, slot pg.Slot) (string, error) {
	o, name := t.Stored, t.slot.Name
	position := pglogrepl.LSN(cmp.Or(o.Processed, o.LSN))
	end, err := t.logEnd(ctx)
	// Debezium's driver may confirm past its offset, so for such an offset only the start of the retained log counts.
	passed := slot.Restart > position || (o.Format > 0 && slot.Confirmed > position)
	switch {
	case err != nil:
		return "", err
	case slot.Lost:
		return slot.Loss(name), nil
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

func errGap(gap string) error {
	return check.Errorf("%s", gap).
		WithFix("to go on with a new snapshot, which has no record for the rows deleted meanwhile, set snapshot.mode=when_needed")
}
