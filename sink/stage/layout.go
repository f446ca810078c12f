package stage

import (
	"context"
	"fmt"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// LayoutStart returns the first manifest of a batch's layout, as far as a migration needs it. That manifest and its
// schema may have been purged, so the result has this batch's schema, which is the same to a warehouse.
func (m *Manifest) LayoutStart() Manifest {
	return Manifest{Batch: m.Layout, Layout: m.Layout, Copy: m.Copy, Schema: m.Schema}
}

// Layouts returns the LayoutStart of each layout that occurs in the batches after applied, up to the latest. It skips the
// batches before the last full snapshot. It fails with envelope.ErrNeedsSnapshot if one of the others has been purged.
func (l *Log) Layouts(ctx context.Context, applied int64, latest Manifest) (firsts []Manifest, err error) {
	next := max(applied+1, latest.Copy)
	switch horizon, err := l.horizon(ctx); {
	case err != nil:
		return nil, err
	case next <= horizon:
		return nil, fmt.Errorf("%w: %w, and the target lacks it", envelope.ErrNeedsSnapshot, purgedError{next})
	}
	for m := latest; ; {
		if firsts = append(firsts, m.LayoutStart()); m.Layout <= next {
			slices.Reverse(firsts)
			return firsts, nil
		}
		if m, err = l.Manifest(ctx, m.Layout-1); err != nil {
			return nil, err
		}
	}
}
