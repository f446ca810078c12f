package mysql

import (
	"context"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// A table that is dropped, or has lost its name, is only halted. Its copy then
// finds it gone, or finds the table that has taken its place. So a name keeps its
// mirror, with its grants and its changes, through the swap of an online schema tool.
// Any other table that takes the name gets a new ID, so that a sink retires the old rows.

// applyDDL takes in a statement, which may be none that defines anything.
func (st *streamer) applyDDL(ctx context.Context, statement *ddl.Statement) error {
	catalog := ddl.NewCatalog()
	for name, t := range st.trackers {
		if t.memo.Definition != nil {
			catalog.Tables[name] = t.memo.Definition
		}
	}
	effects := catalog.Apply(statement)
	for _, e := range effects {
		st.haltHeirs(ctx, e, statement)
		st.followExcludedTable(e)
		st.noteFate(e)
		switch t := st.trackers[e.Name]; {
		case e.Kind == ddl.Renamed:
			st.rename(ctx, e, effects)
		case e.Kind == ddl.Created || e.Kind == ddl.Obscured:
			st.lose(ctx, st.welcome(ctx, e.Name, st.stream.Position().String()), "it was created again, or its DDL cannot be followed")
		case e.Kind == ddl.DatabaseDropped:
			for _, t := range st.inOrder() {
				if e.Touches(t.name()) {
					st.lose(ctx, t, "its database was dropped")
				}
			}
		case t == nil && e.Name.IsScratch():
			st.noteScratchRenames(e)
		case t == nil:
		case e.Kind == ddl.Dropped:
			// A later table of its name is screened anew.
			t.memo.Excluded = slices.DeleteFunc(t.memo.Excluded, func(e exclusion) bool { return e.Resembles })
			st.lose(ctx, t, "it was dropped")
		case e.Kind == ddl.Altered:
			st.alter(ctx, t, e)
		case e.Kind == ddl.Truncated:
			return st.truncate(ctx, t)
		}
	}
	return nil
}

// mayBeTemporary also asks whether a rename has left no trace, since MariaDB logs that of a temporary table as any other.
func (st *streamer) mayBeTemporary(ctx context.Context, e *binlog.Event) (bool, error) {
	if e.Temporary || !st.server.MariaDB || e.Statement.Verb() != "RENAME" {
		return e.Temporary, nil
	}
	for _, rename := range ddl.NewCatalog().Apply(e.Statement) {
		if st.trackers[rename.From] == nil {
			continue
		}
		found, err := st.server.List(ctx, rename.Touches)
		if err != nil || (len(found) == 1 && found[0].Name == rename.From) {
			return true, err
		}
	}
	return false, nil
}

// lose is for a table whose definition is no longer known. It may be nil.
func (st *streamer) lose(ctx context.Context, t *tracker, reason string) {
	if t != nil {
		t.define(nil)
		st.halt(ctx, t, reason, 0)
		st.reshape(ctx, t, 0)
	}
}

func (st *streamer) alter(ctx context.Context, t *tracker, e ddl.Effect) {
	if e.Table == nil || t.memo.Definition == nil {
		t.memo.Excluded = renamed(t.memo.Excluded, e)
		st.lose(ctx, t, "its definition is not known")
		return
	}
	known := t.memo.LastID
	t.followExclusions(e.Table)
	t.define(e.Table)
	if e.Rewrite != "" {
		st.halt(ctx, t, e.Rewrite, 0)
	} else if t.taker() != t.shown {
		st.halt(ctx, t, "it was altered", 0)
	}
	st.reshape(ctx, t, known)
}

// rename moves a tracker only if neither name has to do with another table.
func (st *streamer) rename(ctx context.Context, e ddl.Effect, all []ddl.Effect) {
	t := st.trackers[e.From]
	swapped := slices.ContainsFunc(all, func(other ddl.Effect) bool { return other.Name == e.From || other.From == e.Name })
	switch {
	case t == nil || swapped || st.trackers[e.Name] != nil || e.Name.IsScratch():
		st.lose(ctx, t, "it has lost its name")
		if heir := st.welcome(ctx, e.Name, st.stream.Position().String()); heir != nil {
			if t != nil { // whose secrets it now has
				heir.inherit(renamed(t.memo.Excluded, e))
			}
			st.lose(ctx, heir, "another table has taken its name")
		}
	case !st.keeps(t, e.Name):
		st.leave(ctx, t)
	default:
		if st.cfg.WholeRows || t.incoming != nil {
			st.halt(ctx, t, "it has another name", 0)
		}
		st.forget(t)
		t.revise(func(next *envelope.Table) {
			next.Database, next.Schema, next.Name, next.Version = e.Name.Database, e.Name.Database, e.Name.Table, next.Version+1
		})
		st.trackers[e.Name] = t
		st.alter(ctx, t, e)
	}
}

func (st *streamer) truncate(ctx context.Context, t *tracker) error {
	if t.taker() != t.shown {
		st.halt(ctx, t, "it was truncated", 0)
		return nil
	}
	t.revise(func(e *envelope.Table) { e.Version++ })
	st.urgent = true // a cut through Kafka holds only a table's last one
	return st.out.Change(ctx, &envelope.Change{Table: t.shown, Op: envelope.Truncate, Origin: st.stream.Origin})
}
