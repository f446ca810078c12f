package mysql

import (
	"context"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/internal/tablestate"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// tableSet holds the tables of a mirror by name, as of the position in the binlog.
type tableSet struct {
	*tablestate.Set[ddl.Name, envelope.Table, *tableState]
	*Source
	// children holds the tables that a change of each table may cascade to. It is nil until it is needed.
	children map[ddl.Name][]*tableState
	// warned holds the columns that have been logged as resembling an excluded one.
	warned map[string]bool
}

// restoreTableSet returns the tables of a checkpoint, and gives the Source the aliases and renamed tables that they store.
func restoreTableSet(s *Source, entries []*envelope.Table) (*tableSet, error) {
	r := &tableSet{Source: s, warned: map[string]bool{}}
	r.Set = tablestate.NewSet[ddl.Name, envelope.Table](tablestate.Options[ddl.Name, *tableState]{
		Logger:    s.log,
		Compare:   ddl.Name.Compare,
		OnRestart: func(t *tableState) { t.mapper, r.CheckpointNow = nil, true },
		OnRemove:  func(*tableState) { r.children = nil },
	})
	return r, r.Restore(entries, s.restoreTable)
}

func (s *Source) restoreTable(entry *envelope.Table) (*tableState, error) {
	m, err := readMeta(entry)
	if err != nil {
		return nil, err
	}
	for _, c := range entry.Columns {
		m.LastID = max(m.LastID, c.ID)
	}
	m.Excluded = slices.DeleteFunc(m.Excluded, func(e exclusion) bool { return !s.stillExcludes(e) })
	for _, a := range m.Aliases {
		s.addAlias(a)
	}
	for _, renamed := range m.RenamedTables {
		s.addRenamedTable(renamed)
	}
	return &tableState{State: tablestate.State[envelope.Table]{Current: entry}, source: s, meta: m}, nil
}

// checkpointTables returns the tables for a checkpoint.
func (r *tableSet) checkpointTables() []*envelope.Table {
	for _, t := range r.Sorted() {
		r.warnOfResembling(t)
		if !slices.Equal(t.meta.Aliases, r.aliases) || !slices.Equal(t.meta.RenamedTables, r.renamedTables) {
			t.Revise(func(*envelope.Table) {})
		}
	}
	return r.Entries()
}

// isStillSelected reports whether a table that has a tracker is still selected.
func (r *tableSet) isStillSelected(t *tableState, name ddl.Name) bool {
	return r.selects(name) || (slices.Contains(r.cfg.Tables, t.meta.Listed) && !r.excludes(name))
}

// includes reports whether a table is one of the mirror's.
func (r *tableSet) includes(name ddl.Name) bool {
	t := r.ByKey[name]
	return r.selects(name) || (t != nil && r.isStillSelected(t, name))
}

// reconcile brings the roster in line with the Config, which may have changed.
func (r *tableSet) reconcile(ctx context.Context) {
	for _, t := range r.Sorted() {
		if !r.isStillSelected(t, t.Key()) {
			r.Deselect(ctx, t)
			continue
		}
		if listing := r.listing(t.Key()); listing != "" {
			t.meta.Listed = listing
		}
		t.setDefinition(t.meta.Definition)
		r.ResnapshotIfStale(ctx, t, r.cfg.Stale)
		r.applyDefinition(ctx, t, t.meta.LastID)
	}
}

// applyDefinition has a table that follows go on with its definition's columns, or else halts it.
func (r *tableSet) applyDefinition(ctx context.Context, t *tableState, known int) {
	was := t.Current
	if t.Current.Status != envelope.Following {
		t.Revise(func(*envelope.Table) {})
	} else if reason := t.applyColumns(known); reason != "" {
		r.RequestResnapshot(ctx, t, reason, 0)
	}
	r.CheckpointNow = r.CheckpointNow || t.Current != was
}

// addIfSelected gives a selected table a tracker, if it has none.
func (r *tableSet) addIfSelected(ctx context.Context, name ddl.Name, position string) *tableState {
	if r.ByKey[name] != nil || !r.selects(name) {
		return r.ByKey[name]
	}
	t := r.newTableState(name, position)
	t.meta.AddedLater = true
	for _, other := range r.Sorted() {
		if t.meta.Listed != "" && other.meta.Listed == t.meta.Listed && !r.selects(other.Key()) {
			r.Deselect(ctx, other)
		}
	}
	r.Add(t)
	return t
}
