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
	r := newTableSet(s)
	return r, r.Restore(entries, func(entry *envelope.Table) (*tableState, error) {
		l, err := resumeLineage(entry)
		if err != nil {
			return nil, err
		}
		return newTableState(l.oid(), l), nil
	})
}

// checkpointTables returns the tables for a checkpoint, one of which carries the exclusionState.
func (r *tableSet) checkpointTables() []*envelope.Table {
	r.storeExclusions()
	return r.Entries()
}

// handleSnapshotError deals with a table that a snapshot could not read.
func (r *tableSet) handleSnapshotError(ctx context.Context, t *tableState, tableErr error) {
	if !isTransient(tableErr) {
		r.Quarantine(ctx, t, tableErr, 0)
	} else if r.Active(t) != nil {
		r.RequestResnapshot(ctx, t, tableErr.Error(), 0)
	}
}

// observeCatalog takes in a catalog snapshot that is later than all before it. partial is the commit LSN of a
// transaction that has been delivered in part, or 0.
func (r *tableSet) observeCatalog(ctx context.Context, l *catalogSnapshot, partial uint64) (err error) {
	if err := r.source.unpublishUnselected(ctx, l); err != nil {
		return err
	}
	last := r.latest
	r.latest = l
	if last != nil && maps.Equal(last.tables, l.tables) {
		return nil
	}
	if l.highWatermark, err = r.source.currentWatermark(ctx); err != nil {
		return err
	}
	r.pending = append(r.pending, l)
	var before map[uint32]*table
	if last != nil {
		before = last.tables
	} else {
		r.deselectUnconfigured(ctx, l)
	}
	for _, now := range l.order {
		if before[now.OID] != now {
			r.source.warnOfUnsentColumns(ctx, before[now.OID], now)
			r.source.warnOfResemblingColumns(ctx, before[now.OID], now)
		}
	}
	for oid, t := range r.ByKey {
		if now := l.tables[oid]; last == nil || before[oid] != now {
			r.observeTable(ctx, t, now, partial)
		}
	}
	return nil
}

// deselectUnconfigured leaves the tables that the Config has let go of since the last run.
// They do not wait for the look to settle, since nothing in the backlog may touch them.
func (r *tableSet) deselectUnconfigured(ctx context.Context, first *catalogSnapshot) {
	for oid, t := range r.ByKey {
		hasItsName := func(now *table) bool { return now.Schema == t.Current.entry.Schema && now.Name == t.Current.entry.Name }
		if first.tables[oid] == nil && r.source.isUnconfigured(t.Current) && !slices.ContainsFunc(first.order, hasItsName) {
			r.Deselect(ctx, t)
		}
	}
}

func (r *tableSet) observeTable(ctx context.Context, t *tableState, now *table, partial uint64) {
	t.unmirrored = nil
	if !t.Current.live() && t.Next == nil {
		t.Wanted, t.NotBefore = true, time.Time{}
	}
	if now != nil && !slices.Equal(t.Current.entry.Excluded, now.Excluded) {
		r.CheckpointNow = true // so that sinks erase a column before any of the backlog
	}
	for _, l := range t.lineages() {
		l.observe(now)
		if l.live() && l.drift.reason != "" && !l.drift.visibleInLog {
			r.RequestResnapshot(ctx, t, l.drift.reason, partial)
		} else if r.source.cfg.WholeRows && l.live() && now != nil && (now.Schema != l.entry.Schema || now.Name != l.entry.Name) {
			r.RequestResnapshot(ctx, t, "it has another name", partial)
		}
	}
}

// applyPending adopts the looks whose marks the stream has reached.
func (r *tableSet) applyPending(ctx context.Context, reached uint64) {
	for len(r.pending) > 0 && uint64(r.pending[0].highWatermark) <= reached {
		r.applied, r.pending = r.pending[0], r.pending[1:]
		for oid, t := range r.ByKey {
			now := r.applied.tables[oid]
			for _, l := range t.lineages() {
				switch {
				case now == nil || now != r.latest.tables[oid] || !l.live(): // a later look will tell
				case l.drift.reason != "":
					r.RequestResnapshot(ctx, t, l.drift.reason, 0)
				default:
					l.applyCatalog(now)
				}
			}
		}
		r.syncTables(ctx)
		r.CheckpointNow = true
	}
}

// syncTables gives the roster the settled look's tables, under their names. A
// table whose name passes to one that has yet to be copied keeps it until then,
// so that readers of that name always find rows.
func (r *tableSet) syncTables(ctx context.Context) {
	if r.applied == nil {
		return
	}
	awaited := map[[2]string]bool{}
	for _, now := range r.applied.order {
		t := r.ByKey[now.OID]
		if t == nil {
			t = newTableState(now.OID, newLineage(now, 0, envelope.Copying))
			r.Add(t)
		}
		if t.Current.entry.Copy == 0 && t.Current.entry.Status == envelope.Copying {
			awaited[[2]string{now.Schema, now.Name}] = true
		}
	}
	for oid, t := range r.ByKey {
		switch now, entry := r.applied.tables[oid], t.Current.entry; {
		case entry.Copy > 0 && awaited[[2]string{entry.Schema, entry.Name}]:
		case r.applied.relations.byOID[oid] == nil:
			r.Drop(t)
		case now == nil:
			r.Deselect(ctx, t)
		case now.Schema != entry.Schema || now.Name != entry.Name:
			r.CheckpointNow = true
			t.Current.revise(func(e *envelope.Table) { e.Schema, e.Name, e.Version = now.Schema, now.Name, e.Version+1 })
		}
	}
	r.SortDropped()
}
