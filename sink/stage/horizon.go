package stage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"

	"github.com/tailrace-cdc/tailrace/sink"
)

// The horizon is the last batch that has been purged. Its manifest and its schema stay, and all else up to it is deleted.
//
// Deleting a manifest frees its number, so the conditional write of a stale writer can succeed. The horizon keeps such a
// manifest from counting:
//
//  1. A horizon is stored before anything that it covers is deleted.
//  2. The horizon never falls. Each one is an object of its own, and the highest counts.
//  3. Whoever has written or read a manifest looks at the horizon afterwards, and disregards a manifest below it.
//
// If a write finds its number free again, then by 1 and 2 the horizon is above that number for good, and by 3 everyone
// sees that. No step depends on a clock, or on how long a process sleeps between two requests.

// A batchRecord is a stored batch number.
type batchRecord struct {
	Format int   `json:"format"`
	Batch  int64 `json:"batch"`
}

// horizonDir lies outside Dir, so that no pipe loads it.
func (l *Log) horizonDir() string         { return "purged/" + l.ID }
func (l *Log) horizonName(n int64) string { return l.horizonDir() + "/" + numbered(n) + ".json" }

// horizon returns the last batch that has been purged, or 0.
func (l *Log) horizon(ctx context.Context) (batch int64, err error) {
	err = l.eachName(ctx, l.horizonDir(), 0, math.MaxInt64, func(name string) error {
		batch = batchOf(name)
		return nil
	})
	return batch, err
}

// raiseHorizon stores a new horizon. It keeps the old one, since a listing that runs meanwhile may miss the new object,
// and must not then find none.
func (l *Log) raiseHorizon(ctx context.Context, old, next int64) error {
	if err := l.create(ctx, l.horizonName(next), batchRecord{Format: Format, Batch: next}); err != nil {
		return err
	}
	return l.deleteBefore(ctx, l.horizonDir(), old)
}

// purgedError is the fs.ErrNotExist of a batch that has been purged.
type purgedError struct{ batch int64 }

func (e purgedError) Error() string {
	return fmt.Sprintf("batch %d was deleted from the staging area after --stage-retention", e.batch)
}

func (purgedError) Unwrap() error { return fs.ErrNotExist }

// fence takes the outcome of a request by a writer whose own last batch is own, and returns sink.ErrFenced if another
// writer has taken over. A writer's own purge never passes its last batch.
func (l *Log) fence(ctx context.Context, own int64, outcome error) error {
	if errors.Is(outcome, fs.ErrExist) {
		return sink.ErrFenced
	} else if outcome != nil && !errors.Is(outcome, fs.ErrNotExist) {
		return outcome
	}
	switch horizon, err := l.horizon(ctx); {
	case err != nil:
		return err
	case horizon > own:
		return sink.ErrFenced
	default:
		return outcome
	}
}
