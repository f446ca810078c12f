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
	// widened is set if a change since the last checkpoint has needed a larger scale.
	widened bool
}

func (r *receiver) Change(ctx context.Context, c *envelope.Change) error {
	if c.Table != r.table {
		r.table, r.version = c.Table, r.shaper.versionOf(c.Table)
	}
	r.change = *c
	if keep, err := r.version.apply(&r.change); !keep {
		return err
	}
	r.widened = r.widened || r.version.hasOutgrownScale()
	return r.Receiver.Change(ctx, &r.change)
}

// Due asks for a checkpoint right after a transaction that has widened a column. The target then widens it before any
// later DDL drops the column's table.
func (r *receiver) Due() bool { return r.Receiver.Due() || r.widened }

func (r *receiver) Draft(ctx context.Context, at envelope.Checkpoint) error {
	at.Tables = r.shaper.Tables(at.Tables)
	return r.Receiver.Draft(ctx, at)
}

func (r *receiver) Commit(ctx context.Context, at envelope.Checkpoint) error {
	listed := at.Tables
	at.Tables = r.shaper.Tables(listed)
	if r.widened || !slices.Equal(listed, r.listed) {
		r.shaper.noteListed(listed, at.Tables)
		r.listed, r.table, r.widened = listed, nil, false
	}
	return r.Receiver.Commit(ctx, at)
}
