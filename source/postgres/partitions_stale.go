package postgres

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// reasonStale is the Reason with which checkpoints list a table that has stale regions. Its status there is Copying,
// although its other rows are still followed.
const reasonStale = "some of its partitions have changed, and their rows are being reconciled"

// staleRows is the part of the table metadata that says which of the mirror's rows the log cannot bring up to date,
// because a partition has come, gone, or got a new file. Those rows get no change until a reconciliation.
type staleRows struct {
	Stale []region `json:"stale,omitempty"`
	// StraysUntil is a position before which a change may come from a partition whose bound at the time is not known.
	// Such a change is trusted only if its row is certain to be in another partition.
	StraysUntil uint64 `json:"strays_until,omitempty"`
}

// followPartitions takes over the partitions of a new description of the table, and returns the regions that have
// become stale. It changes nothing if only a re-snapshot will do, which detectDrift then finds.
func (l *lineage) followPartitions(now *table) []region {
	next := now.fingerprint()
	before, after, moved := l.meta.changedPartitions(now)
	if len(before)+len(after) > 0 && !l.meta.canReconcile(now) {
		return nil
	}
	stale := l.meta.Bounds.regions(before, false)
	stale = append(stale, next.Bounds.regions(after, !l.meta.Bounds.hasDefault())...)
	if slices.ContainsFunc(stale, region.isWholeTable) {
		return nil
	}
	l.meta.Parts, l.meta.Bounds, l.meta.Unsettled = next.Parts, next.Bounds, slices.Concat(l.meta.Unsettled, moved)
	return stale
}

// changedPartitions lists the partitions whose rows may have changed without a trace in the log: those that the table
// had before, and those that it has after. moved has the partitions that are new to their place.
func (m *tableMeta) changedPartitions(now *table) (before, after, moved []uint32) {
	changed := maps.Clone(m.Parts)
	for _, p := range now.partitions {
		stamp, known := m.Parts[p.OID]
		if stamp == p.Stamp {
			delete(changed, p.OID)
			continue
		}
		if known || !p.CreatedAsPartition || p.Unlogged {
			after = append(after, p.OID)
		}
		if attachment(stamp) != attachment(p.Stamp) {
			moved = append(moved, p.OID)
		}
	}
	return slices.Sorted(maps.Keys(changed)), after, moved
}

// attachment returns the part of a partition's Stamp that changes when it is attached.
func attachment(stamp string) string {
	attached, _, _ := strings.Cut(stamp, "/")
	return attached
}

// canReconcile reports whether the rest of a table is unaffected by a change of its partitions.
func (m *tableMeta) canReconcile(now *table) bool {
	// If every file is new, the table may have been rewritten with other values, and all of it has to be read anyway.
	kept := now.findPartition(func(p partition) bool { return p.Leaf && m.Parts[p.OID] == p.Stamp })
	unfit := now.findPartition(func(p partition) bool { return p.Unlogged || p.WeakIdentity })
	// A table that was attached may have brought a missing value of its own for a new column.
	attached := now.findPartition(func(p partition) bool {
		return !p.CreatedAsPartition && attachment(m.Parts[p.OID]) != attachment(p.Stamp)
	})
	filled := slices.ContainsFunc(now.Columns, func(c envelope.Column) bool { return c.ID > int(m.Last) && c.Fill != nil })
	return m.Bounds != nil && kept != "" && unfit == "" && (attached == "" || !filled)
}

// regions returns regions that cover some partitions. vacant says that the mirror has no rows of these partitions.
func (tree partitionTree) regions(oids []uint32, vacant bool) (regions []region) {
	for _, oid := range oids {
		if !slices.Contains(oids, tree[oid].Parent) {
			r, exact := tree.region(oid)
			r.Vacant = vacant && exact
			regions = append(regions, r)
		}
	}
	return regions
}

// markStale stops following some regions of a table's current lineage, and invalidates any reconciliation of the table.
// If one of them is the whole table, it requests a re-snapshot for the given reason.
func (set *tableSet) markStale(ctx context.Context, t *tableState, regions []region, reason string, stoppedIn uint64) {
	if slices.ContainsFunc(regions, region.isWholeTable) {
		set.RequestResnapshot(ctx, t, reason, stoppedIn)
		return
	}
	l := t.Current
	if len(l.meta.Stale) == 0 {
		set.source.log.InfoContext(ctx, "some partitions keep their rows until they are reconciled", "table", l.entry.String(), "because", reason)
	}
	for _, r := range regions {
		if !slices.ContainsFunc(l.meta.Stale, r.sameRows) {
			l.meta.Stale = append(l.meta.Stale, r)
		}
	}
	l.revise(func(*envelope.Table) {})
	t.reconciling, set.CheckpointNow = nil, true
}

// observePartitions marks what a new description of a table shows to be stale.
func (set *tableSet) observePartitions(ctx context.Context, t *tableState, now *table, stoppedIn uint64) {
	if now == nil || !now.Partitioned {
		return
	}
	if t.Next != nil {
		_, _, moved := t.Next.meta.changedPartitions(now)
		t.Next.meta.Unsettled = append(t.Next.meta.Unsettled, moved...)
	}
	if !t.Current.live() {
		return
	}

	reason := partitionChange(&t.Current.meta, now)
	if stale := t.Current.followPartitions(now); stale != nil {
		set.markStale(ctx, t, stale, reason, stoppedIn)
	}
}

// isStale reports whether the lineage is followed but for some regions.
func (l *lineage) isStale() bool { return l.live() && len(l.meta.Stale) > 0 }

// listed returns the entry as a checkpoint lists it, which is the same pointer until the entry changes.
func (l *lineage) listed() *envelope.Table {
	if !l.isStale() {
		return l.entry
	}
	if l.copyingFor != l.entry {
		copying := *l.entry
		copying.Status, copying.Reason = envelope.Copying, reasonStale
		l.copying, l.copyingFor = &copying, l.entry
	}
	return l.copying
}

// unlisted returns the entry from which listed has made a checkpoint's.
func unlisted(entry *envelope.Table) *envelope.Table {
	if entry.Status != envelope.Copying || entry.Reason != reasonStale {
		return entry
	}
	following := *entry
	following.Status, following.Reason = envelope.Following, ""
	return &following
}
