package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// checkPartition looks at a partition that is about to send changes through its table, starting in the open
// transaction. Only the first of these changes names the partition.
func (st *streamer) checkPartition(ctx context.Context, t *tableState, leaf *pg.Relation) error {
	l, now, seen := st.lineageFor(t), st.latest.tables[t.oid], st.latest.visibility
	if l == nil || now == nil {
		return nil
	}
	i := slices.IndexFunc(now.partitions, func(p partition) bool { return p.OID == leaf.OID })
	inBacklog := !seen.Misses(st.open())
	switch {
	case leaf.Identity != 'f' && !slices.Equal(identityOf(leaf), keyOf(l.entry, t.relation.Relation)):
		st.RequestResnapshot(ctx, t, fmt.Sprintf("partition %s had another replica identity", leaf.Name), st.openLSN)
	case i < 0 && l == t.Next:
		st.RequestResnapshot(ctx, t, reasonDeparted, st.openLSN)
	case i < 0, inBacklog && l.wasJustAttached(now, leaf.OID):
		return st.expectStrays(ctx, t)
	// The creating transaction would truncate the partition in place, and leave no trace.
	case inBacklog && now.partitions[i].CreatedAsPartition && seen.BeganSince(now.partitions[i].Creator, st.xid):
		var filled region // A re-snapshot has to start again.
		if l == t.Current {
			filled, _ = l.meta.Bounds.region(leaf.OID)
		}
		st.markStale(ctx, t, []region{filled}, fmt.Sprintf("partition %s was filled by the transaction that created it", leaf.Name), st.openLSN)
	}
	return nil
}

// wasJustAttached reports whether a partition, or one that it is a part of, was attached at a point that the
// replication stream may not have reached. It may have had another bound before that.
func (l *lineage) wasJustAttached(now *table, oid uint32) bool {
	i := slices.IndexFunc(now.partitions, func(p partition) bool { return p.OID == oid })
	if i < 0 {
		return false
	}
	p := now.partitions[i]
	return (!p.CreatedAsPartition && slices.Contains(l.meta.Unsettled, oid)) || l.wasJustAttached(now, p.Parent)
}

// expectStrays notes that changes up to the latest catalog snapshot may come from a partition whose bound is not known.
func (st *streamer) expectStrays(ctx context.Context, t *tableState) error {
	until, err := st.source.highWatermark(ctx, st.latest.visibility)
	if err != nil {
		return err
	}
	t.Current.meta.StraysUntil, t.reconciling = uint64(until), nil
	t.Current.revise(func(*envelope.Table) {})
	return nil
}

// withhold reports whether a change of a lineage concerns a stale region, and so must not reach the target now. A row
// that moves into or out of such a region makes its other place stale too, and so does a row that may be a stray.
func (st *streamer) withhold(ctx context.Context, t *tableState, l *lineage, c *envelope.Change) bool {
	mayBeStray := st.openLSN < l.meta.StraysUntil
	if len(l.meta.Stale) == 0 && !mayBeStray {
		return false
	}
	var stale, unknown bool
	var outside []*placedRow
	for _, row := range [...]envelope.Row{c.Before, c.After} {
		if row == nil {
			continue
		}
		p := &placedRow{table: c.Table, row: row}
		if p.isInAny(l.meta.Stale...) {
			stale = true
		} else {
			outside = append(outside, p)
		}
		unknown = unknown || p.unknown
	}
	var affected []region
	for i := 0; i < len(outside) && (stale || mayBeStray); i++ {
		if r, certain := l.meta.Bounds.locate(outside[i], l.meta.Unsettled); stale || !certain {
			affected = append(affected, r)
		}
		unknown = unknown || outside[i].unknown
	}
	switch {
	case unknown:
		st.RequestResnapshot(ctx, t, "a partition has changed, and the log lacks a column of the partition key", st.openLSN)
	case affected != nil:
		st.markStale(ctx, t, affected, reasonDeparted, st.openLSN)
	case stale:
		st.keepForReconciliation(ctx, t, c)
	default:
		return false
	}
	return true
}

// keepForReconciliation keeps a change of a stale region if the table's reconciliation has not read its effect.
func (st *streamer) keepForReconciliation(ctx context.Context, t *tableState, c *envelope.Change) {
	switch job := t.reconciling; {
	case job == nil || job.visibility.Sees(st.open()):
	case !job.visibility.Misses(st.open()): // A standby replayed it just as the reconciliation began.
		t.reconciling = nil
	default:
		if err := job.later.Add(c); err != nil {
			st.RequestResnapshot(ctx, t, err.Error(), st.openLSN)
		}
	}
}

// deliverWithheld lets a table's topic have a change that the target must not. A sink of WholeRows has no topics, and
// would keep the change among the lineage's own.
func (st *streamer) deliverWithheld(ctx context.Context, t *tableState, m *pg.Message, origin *envelope.Origin) error {
	if st.source.cfg.WholeRows {
		return nil
	}
	return st.deliverToTopicOnly(ctx, t, m, origin)
}
