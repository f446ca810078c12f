package postgres

import (
	"context"
	"log/slog"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source"
	"github.com/tailrace-cdc/tailrace/source/internal/tablestate"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// An interim receives the log between a draft's snapshot and the new one. It passes on a delete of each key that has gone.
type interim struct {
	source.Receiver // for the calls of a copy, which do not come
	out             *tablestate.SequencedReceiver
	since           uint64 // the draft has all before it

	touched map[string]bool // by ID
	end     envelope.Checkpoint
}

// readInterim follows some tables as any run would, on connections of its own, and leaves the slot where it is.
func (c *fullCopy) readInterim(ctx context.Context, tables []*envelope.Table) (*interim, error) {
	cfg := c.source.cfg
	cfg.Before, cfg.Attach, cfg.Stale, cfg.Logger = c.marker.Origin.CommitLSN, false, nil, slog.New(slog.DiscardHandler)
	s, err := Open(ctx, c.source.url, cfg)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	s.slot, s.identity = c.source.slot, c.source.identity
	if s.repl, err = pg.ConnectForReplication(ctx, s.address); err != nil {
		return nil, err
	}
	i := &interim{out: c.out, since: c.draft.At, touched: map[string]bool{}}
	if err := s.Read(ctx, envelope.Checkpoint{Position: envelope.Position{Source: s.identity, Token: c.draft.Start}, Tables: tables}, i); err != nil {
		return nil, err
	}
	c.end, err = parseBookmark(i.end.Position.Token)
	return i, err
}

func (i *interim) Change(ctx context.Context, c *envelope.Change) error {
	if c.Table.Status != envelope.Following || c.Origin.CommitLSN < i.since {
		return nil
	}
	i.touched[c.Table.ID] = true
	if len(c.Table.Key) == 0 || (c.Op != envelope.Delete && !c.KeyChanged()) {
		return nil
	}
	return i.out.Change(ctx, &envelope.Change{Table: c.Table, Op: envelope.Delete, Before: c.Before, Origin: c.Origin})
}

// Due asks only so that the receiver knows that the source is alive.
func (i *interim) Due() bool {
	i.out.Due()
	return false
}

func (i *interim) Commit(_ context.Context, at envelope.Checkpoint) error {
	i.end = at
	return nil
}

// followed reports whether deletes and updates can bring a draft's table up to date.
func (i *interim) followed(entry *envelope.Table) bool {
	return (len(entry.Key) > 0 || !i.touched[entry.ID]) && slices.ContainsFunc(i.end.Tables, func(t *envelope.Table) bool {
		return t.Status == envelope.Following && t.Lineage() == entry.Lineage() && t.Version == entry.Version
	})
}
