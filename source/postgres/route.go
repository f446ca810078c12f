package postgres

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// visibleTimeout ends the wait for a streamed transaction to become visible.
const visibleTimeout = 10 * time.Second

// describe notes a Relation. It is only made sense of once a change needs it.
func (st *streamer) describe(r *pg.Relation) {
	st.relations[r.OID], st.described = r, r.OID
	if t := st.trackers[r.OID]; t != nil {
		t.shape, t.unmirrored = nil, nil
		for _, l := range t.lineages() {
			l.nums, l.wire = nil, nil
		}
	}
}

// taker returns the lineage that takes the open transaction's changes, if any does.
func (st *streamer) taker(t *tracker) *lineage {
	switch {
	case t.incoming != nil && !st.recopy.sees.Sees(st.xid):
		return t.incoming
	case t.shown.live():
		return t.shown
	default:
		return nil
	}
}

// route delivers a change to a table. If the table's Relation came with that of
// a partition, leaf is the partition.
func (st *streamer) route(ctx context.Context, t *tracker, leaf uint32, m *pg.Message, origin *envelope.Origin) error {
	if t.shape == nil || leaf != 0 {
		if err := st.learnShape(ctx, t); err != nil {
			return err
		}
	}
	if m.Op != envelope.Create {
		st.noteRepair(t)
	}
	if l := st.taker(t); l != nil && leaf != 0 {
		if reason := leafDoubt(l.entry, t.shape.Relation, st.relations[leaf], st.latest, st.xid); reason != "" {
			st.halt(ctx, t, l, reason, st.open)
		}
	}
	for retried := false; ; retried = true {
		l := st.taker(t)
		if l == nil {
			return st.routeUnmirrored(ctx, t, m, origin)
		}
		change, err := st.decode(t, l, m, origin)
		switch {
		case err == nil:
			return st.out.Change(ctx, change)
		case errors.Is(err, pg.ErrMalformed):
			return err
		case errors.Is(err, errUnknownLabel) && !retried: // it may just have been added
			if err := st.catchSight(ctx); err != nil {
				return err
			}
			if err := st.learnShape(ctx, t); err != nil {
				return err
			}
		case errors.Is(err, errUnfollowable) || l.nums == nil:
			st.halt(ctx, t, l, err.Error(), st.open)
		default:
			st.quarantine(ctx, t, err, st.open)
			t.wanted = m.Before != nil // whose fault it may be, and a copy has none
		}
	}
}

// noteAttached is for a table whose change came under the name of a parent.
func (st *streamer) noteAttached(ctx context.Context, t *tracker) {
	if l := st.taker(t); l != nil {
		st.halt(ctx, t, l, "it was a partition for a while", st.open)
	}
}

func (st *streamer) decode(t *tracker, l *lineage, m *pg.Message, origin *envelope.Origin) (*envelope.Change, error) {
	if l.wire == nil {
		now := st.latest.tables[t.oid]
		if l.nums == nil {
			if err := l.adopt(t.shape, now); err != nil {
				return nil, err
			}
		}
		l.wire = l.newWire(t.shape, now, len(st.source.cfg.ExcludeColumns) > 0)
		l.wire.admit = st.source.cfg.Admit(l.wire.table)
	}
	return l.wire.decode(m, origin)
}

// routeUnmirrored passes over a change that no record could stand for. The
// copy that its table is due brings the row.
func (st *streamer) routeUnmirrored(ctx context.Context, t *tracker, m *pg.Message, origin *envelope.Origin) error {
	if now := st.latest.tables[t.oid]; now != nil && slices.Contains(now.Key, -1) {
		return nil // a record with part of its key would make compaction delete other rows
	}
	if t.unmirrored == nil {
		t.unmirrored = t.shown.unmirroredWire(t.shape, st.latest.tables[t.oid], len(st.source.cfg.ExcludeColumns) > 0)
		t.unmirrored.admit = st.source.cfg.Admit(t.unmirrored.table)
	}
	if change, err := t.unmirrored.decode(m, origin); err == nil {
		return st.out.Change(ctx, change)
	}
	return nil
}

// truncate delivers a TRUNCATE, which has no shape.
func (st *streamer) truncate(ctx context.Context, t *tracker, origin *envelope.Origin) error {
	st.noteRepair(t)
	l := st.taker(t)
	if l == nil {
		return nil
	}
	l.revise(func(e *envelope.Table) { e.Version++ })
	st.urgent = true // a cut through Kafka holds only a table's last one, which may turn out not to count
	return st.out.Change(ctx, &envelope.Change{Table: l.entry, Op: envelope.Truncate, Origin: *origin})
}

// noteRepair is for a change that may have taken away what a table is quarantined for.
func (st *streamer) noteRepair(t *tracker) {
	if !t.shown.live() && (t.tried == nil || !t.tried.Sees(st.xid)) {
		t.wanted = true
	}
}

// learnShape looks up the types of the table's Relation, with a look that sees
// whatever DDL led to it.
func (st *streamer) learnShape(ctx context.Context, t *tracker) error {
	r := st.relations[t.oid]
	if r == nil {
		return pg.ErrMalformed
	}
	if err := st.catchSight(ctx); err != nil {
		return err
	}
	types := map[pg.TypeRef]pg.Type{}
	if now := st.latest.tables[t.oid]; now != nil {
		for _, a := range now.all {
			types[a.TypeRef] = a.Type
		}
	}
	refs := make([]pg.TypeRef, len(r.Columns))
	for i, column := range r.Columns {
		refs[i] = column.Type
	}
	if slices.ContainsFunc(refs, func(ref pg.TypeRef) bool { _, known := types[ref]; return !known }) {
		var err error
		if types, err = pg.ResolveTypes(ctx, st.source.conn, refs); err != nil {
			return pg.Classify(err)
		}
	}
	t.shape = &shape{Relation: r}
	for _, column := range r.Columns {
		t.shape.columns = append(t.shape.columns, pg.Attribute{Name: column.Name, TypeRef: column.Type, Type: types[column.Type]})
	}
	return nil
}

// catchSight makes the latest look one that sees the open transaction. A commit is streamed before
// it is visible, and stays invisible for as long as it waits for a synchronous standby.
func (st *streamer) catchSight(ctx context.Context) error {
	if st.latest.sees.Sees(st.xid) {
		return nil
	}
	switch visible, err := pg.AwaitVisible(ctx, st.source.conn, st.xid, visibleTimeout, nil); {
	case err != nil:
		return err
	case !visible:
		return source.Interrupted(check.Errorf("transaction %d is in the log and still not visible after %v, as when its commit waits for a synchronous standby", st.xid, visibleTimeout).
			WithFix("check that the standbys in synchronous_standby_names are up"))
	}
	return st.refresh(ctx)
}
