package mysql

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// A table that is dropped, or has lost its name, only gets a re-snapshot. The re-snapshot then finds the table gone, or
// finds the table that has taken its place. So a name keeps its mirror, with its grants and its changes, through the
// swap of an online schema tool. Any other table that takes the name gets a new ID, so that a sink drops the old rows.

const reasonAltered = "it was altered"

// applyDDL applies a statement to the stored definitions. A statement that is not DDL has no effect.
func (st *streamer) applyDDL(ctx context.Context, statement *ddl.Statement) error {
	catalog := ddl.NewCatalog()
	for name, t := range st.ByKey {
		catalog.Tables[name] = t.meta.Definition
		for _, key := range t.meta.CascadeParents {
			catalog.Tables[key.Parent] = st.definitionOf(key.Parent)
		}
	}
	maps.DeleteFunc(catalog.Tables, func(_ ddl.Name, d *ddl.Table) bool { return d == nil })
	effects := catalog.Apply(statement)
	if slices.ContainsFunc(effects, st.concerns) {
		if err := st.flushCascades(ctx); err != nil {
			return err
		}
	}
	for _, e := range effects {
		st.followParent(ctx, e, statement)
		if t := st.ByKey[cmp.Or(e.From, e.Name)]; t != nil {
			t.doubtForeignKeys(statement)
		}
		st.followExcludedTable(e)
		st.noteReplacement(e)
		switch t := st.ByKey[e.Name]; {
		case e.Kind == ddl.Renamed:
			st.rename(ctx, e, effects)
		case e.Kind == ddl.Created || e.Kind == ddl.Unparsed:
			st.forgetDefinition(ctx, st.addIfSelected(ctx, e.Name, st.stream.Position().String()), "it was created again, or its DDL cannot be followed")
		case e.Kind == ddl.DatabaseDropped:
			for _, t := range st.Sorted() {
				if e.Touches(t.Key()) {
					st.forgetDefinition(ctx, t, "its database was dropped")
				}
			}
		case t == nil && e.Name.IsScratch():
			st.noteScratchRenames(e)
		case t == nil:
		case e.Kind == ddl.Dropped:
			// The columns of a later table of this name are checked for resemblance anew.
			t.meta.Excluded = slices.DeleteFunc(t.meta.Excluded, func(e exclusion) bool { return e.Resembles })
			st.forgetDefinition(ctx, t, "it was dropped")
		case e.Kind == ddl.Altered:
			st.alter(ctx, t, e)
		case e.Kind == ddl.Truncated:
			return st.truncate(ctx, t)
		}
	}
	return nil
}

// concerns reports whether an effect may be on a mirrored table, or on a parent of one.
func (set *tableSet) concerns(e ddl.Effect) bool {
	return e.Kind == ddl.DatabaseDropped || slices.ContainsFunc([]ddl.Name{e.Name, e.From}, func(name ddl.Name) bool {
		return set.ByKey[name] != nil || set.referrersOf(name) != nil
	})
}

// mayBeTemporary reports whether a statement may be about a temporary table. MariaDB logs the renaming of a temporary
// table like any other, so for a RENAME it asks the server whether the mirrored table still has its old name.
func (st *streamer) mayBeTemporary(ctx context.Context, e *binlog.Event) (bool, error) {
	if e.Temporary || !st.server.MariaDB || e.Statement.Verb() != "RENAME" {
		return e.Temporary, nil
	}
	for _, rename := range ddl.NewCatalog().Apply(e.Statement) {
		if st.ByKey[rename.From] == nil {
			continue
		}
		found, err := st.server.List(ctx, rename.Touches)
		if err != nil || (len(found) == 1 && found[0].Name == rename.From) {
			return true, err
		}
	}
	return false, nil
}

// forgetDefinition notes that a table's definition is no longer known, and requests a re-snapshot. The table may be
// nil.
func (st *streamer) forgetDefinition(ctx context.Context, t *tableState, reason string) {
	if t != nil {
		t.setDefinition(nil)
		st.RequestResnapshot(ctx, t, reason, 0)
		st.applyDefinition(ctx, t, 0)
	}
}

// alter applies a change of a table's definition, and requests a re-snapshot if the binlog cannot account for the rows.
func (st *streamer) alter(ctx context.Context, t *tableState, e ddl.Effect) {
	if e.Table == nil || t.meta.Definition == nil {
		t.meta.Excluded = renamedExclusions(t.meta.Excluded, e)
		st.forgetDefinition(ctx, t, "its definition is not known")
		return
	}
	known := t.meta.LastID
	t.followExclusions(e.Table)
	t.setDefinition(e.Table)
	if e.Rewrite != "" {
		st.RequestResnapshot(ctx, t, e.Rewrite, 0)
	} else if st.Active(t) != t.Current && (t.Next == nil || !t.definesColumnsOf(t.Next)) {
		st.RequestResnapshot(ctx, t, reasonAltered, 0)
	}
	st.applyDefinition(ctx, t, known)
}

// rename moves a table's state to its new name, but only if neither name is involved with another table. Otherwise the
// tables of both names get a re-snapshot.
func (st *streamer) rename(ctx context.Context, e ddl.Effect, all []ddl.Effect) {
	t := st.ByKey[e.From]
	swapped := slices.ContainsFunc(all, func(other ddl.Effect) bool { return other.Name == e.From || other.From == e.Name })
	switch {
	case t == nil || swapped || st.ByKey[e.Name] != nil || e.Name.IsScratch():
		st.forgetDefinition(ctx, t, "it has lost its name")
		if successor := st.addIfSelected(ctx, e.Name, st.stream.Position().String()); successor != nil {
			if t != nil { // The successor has t's rows, and so its excluded values.
				successor.inherit(renamedExclusions(t.meta.Excluded, e))
			}
			st.forgetDefinition(ctx, successor, "another table has taken its name")
		}
	case !st.isStillSelected(t, e.Name):
		st.Deselect(ctx, t)
	default:
		if st.cfg.WholeRows || t.Next != nil {
			st.RequestResnapshot(ctx, t, "it has another name", 0)
		}
		st.Remove(t)
		t.Revise(func(next *envelope.Table) {
			next.Database, next.Schema, next.Name, next.Version = e.Name.Database, e.Name.Database, e.Name.Table, next.Version+1
		})
		st.ByKey[e.Name] = t
		st.alter(ctx, t, e)
		st.ResnapshotIfStale(ctx, t, st.cfg.IsStale) // The new name may have other rules.
	}
}

func (st *streamer) truncate(ctx context.Context, t *tableState) error {
	if st.Active(t) != t.Current {
		st.RequestResnapshot(ctx, t, "it was truncated", 0)
		return nil
	}
	t.Revise(func(e *envelope.Table) { e.Version++ })
	st.CheckpointNow = true // A checkpoint through Kafka holds only a table's last truncation.
	return st.out.Change(ctx, &envelope.Change{Table: t.Current, Op: envelope.Truncate, Origin: st.stream.Origin})
}
