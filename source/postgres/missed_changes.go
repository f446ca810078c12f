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

// An missedChanges receives the log between a draft's snapshot and the new one. It passes on a delete of each key that has gone.
type missedChanges struct {
	source.Receiver // for the calls of a copy, which do not come
	out             *tablestate.SequencedReceiver
	since           uint64 // the draft has all before it

	touched map[string]bool // by ID
	end     envelope.Checkpoint
}

// readMissedChanges follows some tables as any run would, on connections of its own, and leaves the slot where it is.
func (c *fullSnapshot) readMissedChanges(ctx context.Context, tables []*envelope.Table) (*missedChanges, error) {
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
	m := &missedChanges{out: c.out, since: c.progress.At, touched: map[string]bool{}}
	if err := s.Read(ctx, envelope.Checkpoint{Position: envelope.Position{Source: s.identity, Token: c.progress.Start}, Tables: tables}, m); err != nil {
		return nil, err
	}
	c.end, err = parseResumeToken(m.end.Position.Token)
	return m, err
}

func (m *missedChanges) Change(ctx context.Context, c *envelope.Change) error {
	if c.Table.Status != envelope.Following || c.Origin.CommitLSN < m.since {
		return nil
	}
	m.touched[c.Table.ID] = true
	if len(c.Table.Key) == 0 || (c.Op != envelope.Delete && !c.KeyChanged()) {
		return nil
	}
	return m.out.Change(ctx, &envelope.Change{Table: c.Table, Op: envelope.Delete, Before: c.Before, Origin: c.Origin})
}

// Due asks only so that the receiver knows that the source is alive.
func (m *missedChanges) Due() bool {
	m.out.Due()
	return false
}

func (m *missedChanges) Commit(_ context.Context, at envelope.Checkpoint) error {
	m.end = at
	return nil
}

// followed reports whether deletes and updates can bring a draft's table up to date.
func (m *missedChanges) followed(entry *envelope.Table) bool {
	return (len(entry.Key) > 0 || !m.touched[entry.ID]) && slices.ContainsFunc(m.end.Tables, func(t *envelope.Table) bool {
		return t.Status == envelope.Following && t.Lineage() == entry.Lineage() && t.Version == entry.Version
	})
}
