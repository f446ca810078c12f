package mirror

import (
	"context"
	"fmt"
	"io"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/metastore"
)

// Attach makes a mirror continue from the source's current position, without a new snapshot. Nothing in the new
// source's log can prove that the old source's log was read to its end, so Attach then verifies the tables.
func (a *Admin) Attach(ctx context.Context, how Verification, report io.Writer) error {
	lm, err := a.findByTarget(ctx)
	switch {
	case err != nil:
		return err
	case lm.source != nil && !lm.hasSlots():
		return check.Errorf("attach takes a postgres:// source").
			WithFix("a mirror of MySQL continues by its GTIDs on any server that has them")
	}
	state, err := lm.readState(ctx)
	if err != nil {
		return err
	}
	status, err := lm.store.Status(ctx)
	switch {
	case err != nil:
		return err
	case state.IsZero() || lm.definition.SnapshotDue():
		return check.Errorf("the mirror is due a snapshot of every table").WithFix("run it once on the new source with --adopt-source")
	case status.Alive():
		return check.Errorf("the mirror is %s", status.State).
			WithFix("stop its process first (one that was killed counts as running for 30 seconds)")
	}
	if err := lm.runEmbedded(ctx, metastore.PauseRequest{}, true); err != nil {
		return err
	}
	fmt.Fprintln(report, "attached; the source may take writes again while the tables are compared")
	return a.Verify(ctx, how, report)
}
