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

// noteRelation stores a Relation message. The message is only interpreted once a change needs it.
func (st *streamer) noteRelation(r *pg.Relation) {
	st.relations[r.OID], st.described = r, r.OID
	if t := st.ByKey[r.OID]; t != nil {
		t.relation, t.unmirrored = nil, nil
		for _, l := range t.lineages() {
			l.attnums, l.mapper = nil, nil
		}
	}
}

// lineageFor returns the lineage that takes the open transaction's changes, if any does.
func (st *streamer) lineageFor(t *tableState) *lineage {
	if t.Next == nil {
		return st.Active(t)
	}
	if first := st.resnapshot.firstVisibility(); first != nil && first.Sees(st.open()) {
		return nil
	}
	return t.Next
}

// route delivers a change to a table. If the table's Relation came with that of
// a partition, leaf is the partition.
func (st *streamer) route(ctx context.Context, t *tableState, leaf uint32, m *pg.Message, origin *envelope.Origin) error {
	if t.relation == nil || leaf != 0 {
		if err := st.resolveRelation(ctx, t, leaf); err != nil {
			return err
		}
	}
	if m.Op != envelope.Create {
		st.retryIfQuarantined(t)
	}
	if leaf != 0 {
		if err := st.checkPartition(ctx, t, st.relations[leaf]); err != nil {
			return err
		}
	}
	for retried := false; ; retried = true {
		l := st.lineageFor(t)
		if l == nil {
			return st.deliverToTopicOnly(ctx, t, m, origin)
		}
		if l == t.Next { // Even a change that is not delivered moves its row.
			t.progress().Written = true
		}
		change, err := st.mapChange(ctx, t, l, m, origin)
		switch {
		case err == nil && st.withhold(ctx, t, l, change):
			return st.deliverWithheld(ctx, t, m, origin)
		case err == nil && l == t.Next:
			return st.deliverToNext(ctx, t, change)
		case err == nil:
			return st.out.Change(ctx, change)
		case errors.Is(err, errRowGone):
			return nil
		case errors.Is(err, errCatalogRead):
		case errors.Is(err, pg.ErrMalformed) || errors.As(err, new(streamError)):
			return err
		case errors.Is(err, errUnknownLabel) && !retried: // The label may just have been added.
			if err := st.awaitVisible(ctx); err != nil {
				return err
			}
			if err := st.resolveRelation(ctx, t, leaf); err != nil {
				return err
			}
		case errors.Is(err, errUnfollowable) || l.attnums == nil:
			st.RequestResnapshot(ctx, t, err.Error(), st.openLSN)
		default:
			st.Quarantine(ctx, t, err, st.openLSN)
			// The bad value may be only in the old row or in a partition that is gone, so try a snapshot.
			t.ResnapshotWanted = m.Before != nil || len(l.meta.Stale) > 0 || st.openLSN < l.meta.StraysUntil
		}
	}
}

// noteAttached requests a re-snapshot of a table whose change came under the name of a parent.
func (st *streamer) noteAttached(ctx context.Context, t *tableState) {
	if st.lineageFor(t) != nil {
		st.RequestResnapshot(ctx, t, "it was a partition for a while", st.openLSN)
	}
}

// deliverToTopicOnly delivers a change that no lineage takes, so that the table's Kafka topic still gets it. The target
// does not. It skips a change that no record could stand for, since the table's re-snapshot will bring the row.
func (st *streamer) deliverToTopicOnly(ctx context.Context, t *tableState, m *pg.Message, origin *envelope.Origin) error {
	if now := st.latest.tables[t.oid]; now != nil && slices.Contains(now.Key, -1) {
		return nil // A record with part of its key would make compaction delete other rows.
	}
	if t.unmirrored == nil {
		t.unmirrored = st.source.unmirroredMapper(t.Current, t.relation, st.latest.tables[t.oid])
	}
	if change, err := t.unmirrored.decode(m, origin); err == nil {
		return st.out.Change(ctx, change)
	}
	return nil
}

// truncate delivers a TRUNCATE, which needs no columns.
func (st *streamer) truncate(ctx context.Context, t *tableState, origin *envelope.Origin) error {
	st.retryIfQuarantined(t)
	l := st.lineageFor(t)
	if l == nil {
		return nil
	}
	l.revise(func(e *envelope.Table) { e.Version++ })
	// A checkpoint through Kafka holds only a table's last truncation, which may turn out not to count.
	st.CheckpointNow = true
	change := &envelope.Change{Table: l.entry, Op: envelope.Truncate, Origin: *origin}
	if l == t.Next {
		return st.deliverToNext(ctx, t, change)
	}
	return st.out.Change(ctx, change)
}

// retryIfQuarantined asks for a re-snapshot after a change that may have removed the cause of a table's quarantine,
// unless the last attempt already saw that change.
func (st *streamer) retryIfQuarantined(t *tableState) {
	if !t.Current.live() && (t.lastAttempt == nil || !t.lastAttempt.Sees(st.open())) {
		t.ResnapshotWanted = true
	}
}

// resolveRelation looks up the types of the table's Relation message, with a catalog snapshot that sees whatever DDL
// led to the message.
func (st *streamer) resolveRelation(ctx context.Context, t *tableState, leaf uint32) (err error) {
	r := st.relations[t.oid]
	if r == nil {
		return pg.ErrMalformed
	}
	unaltered := false
	if st.latest.visibility.Misses(st.open()) {
		unaltered, err = st.isUnaltered(ctx, r, leaf)
	}
	if err == nil && !unaltered {
		err = st.awaitVisible(ctx)
	}
	if err != nil {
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
		if types, err = pg.ResolveTypes(ctx, st.source.conn, refs); err != nil {
			return pg.Classify(err)
		}
	}
	t.relation = &relationColumns{Relation: r}
	for _, column := range r.Columns {
		t.relation.columns = append(t.relation.columns, pg.Attribute{Name: column.Name, TypeRef: column.Type, Type: types[column.Type]})
	}
	return nil
}

// awaitVisible makes sure that the latest catalog snapshot sees the open transaction. A commit is streamed before it is
// visible, and stays invisible for as long as it waits for a synchronous standby.
func (st *streamer) awaitVisible(ctx context.Context) error {
	if st.latest.visibility.Sees(st.open()) {
		return nil
	}
	if err := st.awaitCommitted(ctx); err != nil {
		return err
	}
	return st.refreshCatalog(ctx)
}

// awaitCommitted waits until queries see the open transaction.
func (st *streamer) awaitCommitted(ctx context.Context) error {
	switch visible, err := pg.AwaitVisible(ctx, st.source.conn, st.xid, visibleTimeout, nil); {
	case err != nil:
		return err
	case !visible:
		return source.Interrupted(check.Errorf("transaction %d is in the log and still not visible after %v, as when its commit waits for a synchronous standby", st.xid, visibleTimeout).
			WithFix("check that the standbys in synchronous_standby_names are up"))
	}
	return nil
}
