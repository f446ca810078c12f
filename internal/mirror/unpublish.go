package mirror

import (
	"context"

	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
)

// unpublish removes the tables that an altered mirror no longer selects from its publication, whether or not a process
// runs the mirror. The alteration is already stored, so a failure is only a line to print.
func (lm *loadedMirror) unpublish(ctx context.Context, next *Mirror) (lines []string) {
	if !next.hasSlots() {
		return nil
	}
	notes, err := next.unpublishDeselected(ctx)
	if err != nil {
		notes = append(notes, "deselected tables stay in the publication until the mirror runs: "+lm.cfg.redactError(err))
	}
	for _, note := range notes {
		lines = append(lines, "! "+note)
	}
	return lines
}

func (m *Mirror) unpublishDeselected(ctx context.Context) (notes []string, err error) {
	db, err := m.openDatabase(ctx, m.commandOptions())
	if err != nil {
		return nil, err
	}
	defer db.Close()
	slots, publishes := db.(driver.SlotConn)
	if !publishes {
		return nil, nil
	}
	state, err := m.readState(ctx)
	if err != nil {
		return nil, err
	}
	return slots.Unpublish(ctx, state.Slot, state.Checkpoint)
}
