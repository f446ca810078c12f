package postgres

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source/internal/tablestate"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// shouldAttach reports whether a checkpoint is to be carried over to a new slot. A checkpoint that can be resumed never
// is.
func (s *Source) shouldAttach(ctx context.Context, from envelope.Checkpoint) (bool, error) {
	if !s.cfg.Attach || from.IsZero() || from.Position.Source != s.identity {
		return s.cfg.Attach && !from.IsZero(), nil
	}
	_, err := s.resumePoint(ctx, from.Position)
	if errors.Is(err, envelope.ErrNeedsSnapshot) {
		return true, nil
	}
	return false, pg.Classify(err)
}

// attach assumes that the mirror already holds the rows that the source has now, and makes a slot to go on from.
func (s *Source) attach(ctx context.Context, from envelope.Checkpoint, out *tablestate.SequencedReceiver) (*tableSet, *replay, error) {
	if slot, err := pg.ReadSlot(ctx, s.conn, s.slot); err != nil {
		return nil, nil, pg.Classify(err)
	} else if slot.Exists && slot.Database != s.server.Database {
		return nil, nil, check.Errorf("the mirror still has its slot in database %s of this server", slot.Database).
			WithFix("check the source URL, or if that one is drained, run %s", pg.DropStatement(s.slot))
	}
	_, first, err := s.begin(ctx, envelope.Checkpoint{Tables: from.Tables})
	if err == nil {
		_, err = s.carryOver(from.Tables, first) // This dry run makes sure that a mismatch leaves nothing behind.
	}
	if err == nil {
		err = s.publish(ctx, first, first.order...)
	}
	if err != nil {
		return nil, nil, err
	}
	start, exported, err := s.createSlot(ctx)
	if err == nil {
		_, _, err = pg.AdoptSnapshot(ctx, s.conn, exported)
	}
	var catalog *catalogSnapshot
	if err == nil {
		catalog, err = s.readCatalogIn(ctx, s.conn, pg.Visibility{}, nil)
	}
	if err == nil {
		_, err = s.conn.Exec(ctx, "COMMIT")
	}
	var set *tableSet
	if err == nil {
		set, err = s.carryOver(from.Tables, catalog)
	}
	if err != nil {
		s.abandonSlot(ctx, start)
		return nil, nil, pg.Classify(err)
	}
	for _, t := range set.ByKey {
		if t.Current.live() && catalog.tables[t.oid] == nil {
			s.log.WarnContext(ctx, "the table's columns have other numbers in this database, as after a dump of a table that had lost a column, so it gets a new snapshot",
				"table", t.Current.entry.String())
		}
	}
	s.ids = newTableIDs(set.ByKey, s.identity)
	at := snapshotToken(start, catalog.publication.OID)
	return set, newReplay(start, at), out.Commit(ctx, envelope.Checkpoint{Position: s.position(at), Tables: set.checkpointTables()})
}

// carryOver matches a checkpoint's tables with the catalog's by name. A table whose columns have other attnums gets an
// OID that no table has, so that its counterpart is taken for a new table, and replaces it.
func (s *Source) carryOver(entries []*envelope.Table, catalog *catalogSnapshot) (*tableSet, error) {
	set := newTableSet(s)
	var problems []error
	for i, entry := range entries {
		if !tablestate.IsCurrent(entry) {
			continue
		}
		at := slices.IndexFunc(catalog.order, func(t *table) bool { return t.Schema == entry.Schema && t.Name == entry.Name })
		if at < 0 {
			problems = append(problems, check.Errorf("the new source has no table %s in the selection", entry).
				WithFix("restore it there, or run once with --recopy"))
			continue
		}
		now := catalog.order[at]
		sameColumn := func(a, b envelope.Column) bool { return a.Name == b.Name && a.Type == b.Type }
		if !slices.Equal(entry.Key, now.Key) || !slices.EqualFunc(entry.Columns, now.Columns, sameColumn) {
			problems = append(problems, check.Errorf("table %s has other columns or another key in the new source", entry).
				WithFix("make them as they were, or run once with --recopy"))
			continue
		}
		t := newTableState(now.OID, &lineage{entry: entry, meta: now.meta()})
		t.ResnapshotWanted = entry.Status != envelope.Following
		if !slices.EqualFunc(entry.Columns, now.Columns, func(a, b envelope.Column) bool { return a.ID == b.ID }) {
			t.oid = math.MaxUint32 - uint32(i)
		}
		t.Current.meta.OID = metaOID(t.oid, entry.ID)
		t.Current.revise(func(e *envelope.Table) { e.Database = now.Database })
		set.ByKey[t.oid] = t
	}
	return set, errors.Join(problems...)
}
