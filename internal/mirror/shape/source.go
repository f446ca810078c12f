package shape

import (
	"context"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source"
)

// Source returns a source that delivers what another one does, shaped. Its Read takes the checkpoint that Resume has
// returned.
func (s *Shaper) Source(from source.Source) source.Source { return shapedSource{from, s} }

type shapedSource struct {
	source.Source
	shaper *Shaper
}

func (s shapedSource) Read(ctx context.Context, from envelope.Checkpoint, to source.Receiver) error {
	return s.Source.Read(ctx, from, &receiver{Receiver: to, shaper: s.shaper})
}

// A receiver shapes what it passes on.
type receiver struct {
	source.Receiver
	shaper *Shaper
	// listed has the source's tables as of the last checkpoint.
	listed []*envelope.Table
	// version is that of table, the table of the last change.
	table   *envelope.Table
	version *version
	change  envelope.Change
}

func (r *receiver) Change(ctx context.Context, c *envelope.Change) error {
	if c.Table != r.table {
		r.table, r.version = c.Table, r.shaper.versionOf(c.Table)
	}
	r.change = *c
	if keep, err := r.version.apply(&r.change); !keep {
		return err
	}
	return r.Receiver.Change(ctx, &r.change)
}

func (r *receiver) Draft(ctx context.Context, at envelope.Checkpoint) error {
	at.Tables = r.shaper.Tables(at.Tables)
	return r.Receiver.Draft(ctx, at)
}

func (r *receiver) Commit(ctx context.Context, at envelope.Checkpoint) error {
	listed := at.Tables
	at.Tables = r.shaper.Tables(listed)
	if !slices.Equal(listed, r.listed) {
		r.shaper.forgetAllBut(listed)
		r.listed, r.table = listed, nil
	}
	return r.Receiver.Commit(ctx, at)
}
