package warehouse

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/sink/stage"
)

// When another table takes a mirrored table's name, it gets the target, with
// its grants and policies. The old rows and changes are retired in a clone.

// isReplaced reports whether a target passes to a table that is not the one whose rows it has.
func (f Found) isReplaced(old *Table, heir *envelope.Table, tables []*envelope.Table, afresh bool) bool {
	if old.SourceID == heir.ID || !afresh {
		return old.SourceID != heir.ID
	}
	// A new snapshot matches tables by name, so the old one may merely have been renamed.
	renamed := slices.ContainsFunc(tables, func(t *envelope.Table) bool {
		return t.ID == old.SourceID && t.Status != envelope.Dropped && t.Copy > 0
	})
	return !renamed && !f.otherSource
}

// retireClone returns the clone of a replaced target.
func (f Found) retireClone(old *Table, slot int, layout int64, afresh bool) *Table {
	clone := f.retire(old, layout)
	clone.ID, clone.Work.CloneOf, clone.Reason = slot, old.ID, "another table has taken its name in the source"
	if afresh {
		clone.Lineage, clone.MatchByName = "", true
	}
	return clone
}

// changesSource reports whether a snapshot is known to be of another source than
// the last applied batch. Only an explicit command gives a mirror another source.
func changesSource(ctx context.Context, log *stage.Log, applied int64, first stage.Manifest) (bool, error) {
	if first.Copy != first.Batch || applied == 0 || applied >= first.Batch {
		return false, nil
	}
	last, err := log.Manifest(ctx, applied)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return last.Position.Source != first.Position.Source, err
}
