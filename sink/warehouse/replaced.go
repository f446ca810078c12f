package warehouse

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/sink/stage"
)

// When another source table takes a mirrored table's name, it takes over the table in the target, with its grants and
// policies. The old rows and changes are kept in a retired clone.

// isReplaced reports whether a mirrored table passes to another source table than the one whose rows it holds.
func (f Inventory) isReplaced(old *Table, successor *envelope.Table, tables []*envelope.Table, fullSnapshot bool) bool {
	if old.SourceID == successor.ID || !fullSnapshot {
		return old.SourceID != successor.ID
	}
	// A full snapshot matches tables by name, so the old source table may merely have been renamed.
	renamed := slices.ContainsFunc(tables, func(t *envelope.Table) bool {
		return t.ID == old.SourceID && t.Status != envelope.Dropped && t.Copy > 0
	})
	return !renamed && !f.otherSource
}

// retireClone returns the retired clone that keeps the rows of a replaced table.
func (f Inventory) retireClone(old *Table, id int, layout int64, fullSnapshot bool) *Table {
	clone := f.retire(old, layout)
	clone.ID, clone.Work.CloneOf, clone.Reason = id, old.ID, "another table has taken its name in the source"
	clone.History = History{} // It goes on under the table's name.
	if fullSnapshot {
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
	if err == nil {
		first, err = log.Manifest(ctx, first.Batch)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return last.Position.Source != first.Position.Source, err
}
