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

// missedChanges receives the log between the transaction snapshot of a snapshot checkpoint and the new one. It passes
// on a delete of each key that has gone, and notes which tables were written to.
type missedChanges struct {
	source.Receiver // nil, since no snapshot is delivered to it
	out             *tablestate.SequencedReceiver
	since           uint64 // The snapshot checkpoint has every commit before this LSN.

	touched map[string]bool // by ID
	end     envelope.Checkpoint
}

// readMissedChanges follows the given tables as any run would, on connections of its own, and leaves the slot where it
// is.
func (c *fullSnapshot) readMissedChanges(ctx context.Context, tables []*envelope.Table) (*missedChanges, error) {
	cfg := c.source.cfg
	cfg.Before, cfg.Attach, cfg.IsStale, cfg.Logger = c.marker.Origin.CommitLSN, false, nil, slog.New(slog.DiscardHandler)
	cfg.IsFiltered = nil // Only keys are passed on, and no change may be skipped.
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
	from := envelope.Position{Source: s.identity, Token: c.progress.Start}
	if err := s.Read(ctx, envelope.Checkpoint{Position: from, Tables: tables}, m); err != nil {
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

// Due is always false. It still asks the real receiver, which so learns that the source is alive.
func (m *missedChanges) Due() bool {
	m.out.Due()
	return false
}

func (m *missedChanges) Commit(_ context.Context, at envelope.Checkpoint) error {
	m.end = at
	return nil
}

// followed reports whether deletes and updates can bring a table of the snapshot checkpoint up to date.
func (m *missedChanges) followed(entry *envelope.Table) bool {
	return (len(entry.Key) > 0 || !m.touched[entry.ID]) && slices.ContainsFunc(m.end.Tables, func(t *envelope.Table) bool {
		return t.Status == envelope.Following && t.Lineage() == entry.Lineage() && t.Version == entry.Version
	})
}
