package postgres

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/internal/tablestate"
)

// tableSet holds the tables of a mirror by OID, and keeps them in step with the catalog.
type tableSet struct {
	*tablestate.Set[uint32, lineage, *tableState]
	source *Source

	// latest is the newest catalog snapshot.
	latest *catalogSnapshot
	// pending holds each catalog snapshot that differs from the one before it, until the replication stream reaches its
	// high watermark. applied is the last whose high watermark has been reached, or nil.
	pending []*catalogSnapshot
	applied *catalogSnapshot
}

func newTableSet(s *Source) *tableSet {
	opts := tablestate.Options[uint32, *tableState]{Logger: s.log, Compare: cmp.Compare[uint32]}
	return &tableSet{Set: tablestate.NewSet[uint32, lineage](opts), source: s}
}

// restoreTableSet returns the tables of a checkpoint.
func restoreTableSet(s *Source, entries []*envelope.Table) (*tableSet, error) {
	set := newTableSet(s)
	entries = slices.Clone(entries)
	for i, entry := range entries {
		entries[i] = unlisted(entry)
	}
	return set, set.Restore(entries, func(entry *envelope.Table) (*tableState, error) {
		l, err := resumeLineage(entry)
		if err != nil {
			return nil, err
		}
		return newTableState(l.oid(), l), nil
	})
}

// checkpointTables returns the tables for a checkpoint, one of which carries the exclusionState.
func (set *tableSet) checkpointTables() []*envelope.Table {
	set.storeExclusions()
	entries := set.Entries()
	for _, t := range set.ByKey {
		if t.Current.isStale() {
			entries[slices.Index(entries, t.Current.entry)] = t.Current.listed()
		}
	}
	return entries

}

// handleSnapshotError deals with a table that a snapshot could not read.
func (set *tableSet) handleSnapshotError(ctx context.Context, t *tableState, tableErr error) {
	if !isTransient(tableErr) {
		set.Quarantine(ctx, t, tableErr, 0)
	} else if set.Active(t) != nil {
		set.RequestResnapshot(ctx, t, tableErr.Error(), 0)
	}
}

// observeCatalog takes in a catalog snapshot that is later than all before it. stoppedIn is the commit LSN of a
// transaction that has been delivered in part, or 0.
func (set *tableSet) observeCatalog(ctx context.Context, catalog *catalogSnapshot, stoppedIn uint64) (err error) {
	if err := set.source.unpublishUnselected(ctx, catalog); err != nil {
		return err
	}
	last := set.latest
	set.latest = catalog
	if last != nil && maps.Equal(last.tables, catalog.tables) {
		return nil
	}
	if catalog.highWatermark, err = set.source.highWatermark(ctx, catalog.visibility); err != nil {
		return err
	}
	set.pending = append(set.pending, catalog)
	var before map[uint32]*table
	if last != nil {
		before = last.tables
	} else {
		set.deselectUnconfigured(ctx, catalog)
	}
	for _, now := range catalog.order {
		if before[now.OID] != now {
			set.source.warnOfUnsentColumns(ctx, before[now.OID], now)
			set.source.warnOfResemblingColumns(ctx, before[now.OID], now)
		}
	}
	for oid, t := range set.ByKey {
		if now := catalog.tables[oid]; last == nil || before[oid] != now {
			set.observeTable(ctx, t, now, stoppedIn)
		}
	}
	return nil
}

// deselectUnconfigured removes the tables that have been taken out of the options since the last run. It does not wait
// for the catalog snapshot to be applied, since nothing in the backlog may touch these tables.
func (set *tableSet) deselectUnconfigured(ctx context.Context, first *catalogSnapshot) {
	for oid, t := range set.ByKey {
		hasItsName := func(now *table) bool { return now.Schema == t.Current.entry.Schema && now.Name == t.Current.entry.Name }
		if first.tables[oid] == nil && set.source.isUnconfigured(t.Current) && !slices.ContainsFunc(first.order, hasItsName) {
			set.Deselect(ctx, t)
		}
	}
}

// observeTable checks a table whose description in the catalog has changed. now is nil if the table is gone or not
// selected.
func (set *tableSet) observeTable(ctx context.Context, t *tableState, now *table, stoppedIn uint64) {
	t.unmirrored = nil
	if !t.Current.live() && t.Next == nil {
		t.ResnapshotWanted, t.NotBefore = true, time.Time{}
	}
	if now != nil && !slices.Equal(t.Current.entry.Excluded, now.Excluded) {
		set.CheckpointNow = true // Sinks then erase a column before they take any of the backlog.
	}
	set.observePartitions(ctx, t, now, stoppedIn)
	for _, l := range t.lineages() {
		l.observe(now)
		if l.live() && l.drift.reason != "" && !l.drift.visibleInLog {
			set.RequestResnapshot(ctx, t, l.drift.reason, stoppedIn)
		} else if set.source.cfg.WholeRows && l.live() && now != nil && (now.Schema != l.entry.Schema || now.Name != l.entry.Name) {
			set.RequestResnapshot(ctx, t, "it has another name", stoppedIn)
		}
	}
}

// applyPending adopts the catalog snapshots whose high watermarks the replication stream has reached.
func (set *tableSet) applyPending(ctx context.Context, reached uint64) {
	for len(set.pending) > 0 && uint64(set.pending[0].highWatermark) <= reached {
		set.applied, set.pending = set.pending[0], set.pending[1:]
		for oid, t := range set.ByKey {
			now := set.applied.tables[oid]
			for _, l := range t.lineages() {
				switch {
				case now == nil || now != set.latest.tables[oid] || !l.live(): // A later catalog snapshot will decide.
				case l.drift.reason != "":
					set.RequestResnapshot(ctx, t, l.drift.reason, 0)
				default:
					l.applyCatalog(now)
				}
			}
		}
		set.syncTables(ctx)
		set.CheckpointNow = true
	}
}

// syncTables adds, drops, deselects and renames tables to match the applied catalog snapshot. A table whose name passes
// to one that has yet to get its first snapshot keeps the name until then, so that readers of that name always find
// rows.
func (set *tableSet) syncTables(ctx context.Context) {
	if set.applied == nil {
		return
	}
	awaited := map[[2]string]bool{}
	for _, now := range set.applied.order {
		t := set.ByKey[now.OID]
		if t == nil {
			t = newTableState(now.OID, newLineage(now, 0, envelope.Copying))
			set.Add(t)
		}
		if t.Current.entry.Copy == 0 && t.Current.entry.Status == envelope.Copying {
			awaited[[2]string{now.Schema, now.Name}] = true
		}
	}
	for oid, t := range set.ByKey {
		switch now, entry := set.applied.tables[oid], t.Current.entry; {
		case entry.Copy > 0 && awaited[[2]string{entry.Schema, entry.Name}]:
		case set.applied.relations.byOID[oid] == nil:
			set.Drop(t)
		case now == nil:
			set.Deselect(ctx, t)
		case now.Schema != entry.Schema || now.Name != entry.Name:
			set.CheckpointNow = true
			t.Current.revise(func(e *envelope.Table) { e.Schema, e.Name, e.Version = now.Schema, now.Name, e.Version+1 })
			set.ResnapshotIfStale(ctx, t, set.source.cfg.IsStale) // The new name may have other rules.
		}
	}
	set.SortDropped()
}
