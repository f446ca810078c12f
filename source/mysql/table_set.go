package mysql

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/internal/tablestate"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// tableSet holds the tables of a mirror by name, as of the position in the binlog.
type tableSet struct {
	*tablestate.Set[ddl.Name, envelope.Table, *tableState]
	*Source
	// referrers holds the foreign keys that refer to each table. It is nil until it is needed.
	referrers map[ddl.Name][]referrer
	// warned holds the columns that have been logged as resembling an excluded one.
	warned map[string]bool
}

// restoreTableSet returns the tables of a checkpoint, and gives the Source the aliases and renamed tables that they
// store.
func restoreTableSet(s *Source, entries []*envelope.Table) (*tableSet, error) {
	set := &tableSet{Source: s, warned: map[string]bool{}}
	set.Set = tablestate.NewSet[ddl.Name, envelope.Table](tablestate.Options[ddl.Name, *tableState]{
		Logger:    s.log,
		Compare:   ddl.Name.Compare,
		OnRestart: func(t *tableState) { t.mapper, set.CheckpointNow = nil, true },
		OnRemove:  func(*tableState) { set.referrers = nil },
	})
	return set, set.Restore(entries, s.restoreTable)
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
func (set *tableSet) checkpointTables() []*envelope.Table {
	for _, t := range set.Sorted() {
		set.warnOfResembling(t)
		if !slices.Equal(t.meta.Aliases, set.aliases) || !slices.Equal(t.meta.RenamedTables, set.renamedTables) {
			t.Revise(func(*envelope.Table) {})
		}
	}
	return set.Entries()
}

// isStillSelected reports whether a mirrored table is still selected under a name.
func (set *tableSet) isStillSelected(t *tableState, name ddl.Name) bool {
	return set.selects(name) || (slices.Contains(set.cfg.Tables, t.meta.Listed) && !set.excludes(name))
}

// includes reports whether a table is one of the mirror's.
func (set *tableSet) includes(name ddl.Name) bool {
	t := set.ByKey[name]
	return set.selects(name) || (t != nil && set.isStillSelected(t, name))
}

// reconcile brings the tables in line with the options, which may have changed since the last run.
func (set *tableSet) reconcile(ctx context.Context) {
	for _, t := range set.Sorted() {
		if !set.isStillSelected(t, t.Key()) {
			set.Deselect(ctx, t)
			continue
		}
		if listing := set.listing(t.Key()); listing != "" {
			t.meta.Listed = listing
		}
		t.setDefinition(t.meta.Definition)
		set.ResnapshotIfStale(ctx, t, set.cfg.IsStale)
		set.applyDefinition(ctx, t, t.meta.LastID)
	}
}

// applyDefinition gives a followed table the columns of its definition, or requests a re-snapshot if only that can.
// Columns with an ID above known are new to the table.
func (set *tableSet) applyDefinition(ctx context.Context, t *tableState, known int) {
	was := t.Current
	if t.Current.Status != envelope.Following {
		t.Revise(func(*envelope.Table) {})
	} else if reason := t.applyColumns(known); reason != "" {
		set.RequestResnapshot(ctx, t, reason, 0)
	}
	set.CheckpointNow = set.CheckpointNow || t.Current != was
}

// addIfSelected returns the state of a table, which it adds if the table is selected and new. It returns nil for a
// table that is not mirrored.
func (set *tableSet) addIfSelected(ctx context.Context, name ddl.Name, position string) *tableState {
	if set.ByKey[name] != nil || !set.selects(name) {
		return set.ByKey[name]
	}
	t := set.newTableState(name, position)
	t.meta.AddedLater = true
	for _, other := range set.Sorted() {
		if t.meta.Listed != "" && other.meta.Listed == t.meta.Listed && !set.selects(other.Key()) {
			set.Deselect(ctx, other)
		}
	}
	set.Add(t)
	return t
}

// handleSnapshotError deals with a table that a snapshot could not read.
func (set *tableSet) handleSnapshotError(ctx context.Context, t *tableState, tableErr error) {
	if errors.Is(tableErr, binlog.ErrAltered) {
		set.RequestResnapshot(ctx, t, tableErr.Error(), 0)
		t.NotBefore, t.yielded = time.Now().Add(tablestate.RestartPause), errors.Is(tableErr, binlog.ErrYielded)
		return
	}
	t.ResnapshotWanted = false
	set.Quarantine(ctx, t, tableErr, 0)
}
