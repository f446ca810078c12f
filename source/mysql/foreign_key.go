package mysql

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// A foreignKey is one through which a cascade may reach a table.
type foreignKey struct {
	ddl.Reference
	// Via is the table that has the key, or zero if the key is the table's own.
	Via ddl.Name `json:"via,omitzero"`
	// Own is nil for another table's key. It is also nil if DDL may have changed the key, or an earlier version has
	// stored it. The next cascade then leads to a re-snapshot, which reads the key again.
	Own *ownKey `json:"own,omitempty"`
}

// An ownKey is what it takes to apply a foreign key's cascades row by row.
type ownKey struct {
	// Columns has the IDs of the key's columns, and Referenced the names of the parent's. A column's collation is empty
	// if only equal bytes are equal.
	Columns       []int    `json:"columns"`
	Referenced    []string `json:"referenced"`
	Collations    []string `json:"collations"`
	NullsOnDelete bool     `json:"nulls_on_delete,omitempty"`
	NullsOnUpdate bool     `json:"nulls_on_update,omitempty"`
	// ParentDefinition is set if the parent is not mirrored, so that its rows in the binlog can be read.
	ParentDefinition *ddl.Table `json:"parent_definition,omitempty"`
}

// actsOn reports whether the key acts on a parent's deletes, or on some of its updates.
func (k *foreignKey) actsOn(op envelope.Op) bool {
	return (op == envelope.Delete && k.OnDelete) || (op == envelope.Update && k.OnUpdate != nil)
}

// refersTo reports whether the key is stored with the name of one of its parent's columns.
func (k *foreignKey) refersTo(column string) bool {
	names := k.OnUpdate
	if k.Own != nil {
		names = k.Own.Referenced
	}
	return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, column) })
}

// A definition is a table as the server has it now, with the foreign keys that cascade to it, directly or through other
// tables. The IDs in the keys are those of this definition.
type definition struct {
	*ddl.Table
	cascadeParents []foreignKey
}

func (s *Source) readDefinition(ctx context.Context, name ddl.Name) (definition, error) {
	own, err := s.server.ReadDefinition(ctx, name)
	d := definition{Table: own.Table}
	if err != nil || s.server.LogsCascades() || len(own.Actions) == 0 {
		return d, err
	}
	collations, err := s.server.Collations(ctx, name)
	if err != nil {
		return d, err
	}
	for _, r := range own.Actions {
		d.cascadeParents = append(d.cascadeParents, foreignKey{Reference: r, Own: newOwnKey(own.Table, r, collations)})
	}
	seen := map[ddl.Name]*ddl.Table{name: own.Table}
	for i := 0; i < len(d.cascadeParents); i++ {
		key := d.cascadeParents[i]
		if _, read := seen[key.Parent]; !read {
			above, err := s.server.ReadDefinition(ctx, key.Parent)
			if err != nil && !errors.Is(err, binlog.ErrAltered) { // A parent that does not exist gives ErrAltered.
				return d, err
			}
			seen[key.Parent] = above.Table
			for j := 0; err == nil && j < len(above.Actions); j++ {
				d.cascadeParents = append(d.cascadeParents, foreignKey{Reference: above.Actions[j], Via: key.Parent})
			}
		}
		if key.Own != nil && !s.selects(key.Parent) {
			key.Own.setParentDefinition(seen[key.Parent])
		}
	}
	return d, nil
}

func newOwnKey(table *ddl.Table, r ddl.Reference, collations map[string]string) *ownKey {
	k := &ownKey{Referenced: r.Referenced, NullsOnDelete: r.NullsOnDelete, NullsOnUpdate: r.NullsOnUpdate}
	for _, name := range r.Columns {
		i, collation := table.Find(name), collations[strings.ToLower(name)]
		if i < 0 || len(r.Referenced) != len(r.Columns) {
			return nil
		}
		if strings.HasSuffix(collation, "_0900_bin") || strings.HasSuffix(collation, "_nopad_bin") {
			collation = ""
		}
		k.Columns, k.Collations = append(k.Columns, table.Columns[i].ID), append(k.Collations, collation)
	}
	return k
}

func (k *ownKey) setParentDefinition(d *ddl.Table) {
	k.ParentDefinition = withoutDefaults(d, func(string) bool { return true })
}

// keysFor returns the foreign keys with the IDs that their columns have in a renumbered copy of the definition.
func (d definition) keysFor(renumbered *ddl.Table) []foreignKey {
	keys := slices.Clone(d.cascadeParents)
	for i, key := range keys {
		if key.Own == nil {
			continue
		}
		own := *key.Own
		own.Columns = nil
		for _, id := range key.Own.Columns {
			own.Columns = append(own.Columns, renumbered.Columns[d.FindID(id)].ID)
		}
		keys[i].Own = &own
	}
	return keys
}

// A referrer is a mirrored table, with one of the foreign keys through which a cascade may reach it.
type referrer struct {
	*foreignKey
	table *tableState
}

// referrersOf returns the foreign keys that refer to a table, and lead to a mirrored one.
func (set *tableSet) referrersOf(name ddl.Name) []referrer {
	if set.referrers == nil {
		set.referrers = map[ddl.Name][]referrer{}
		for _, t := range set.Sorted() {
			for i, key := range t.meta.CascadeParents {
				set.referrers[key.Parent] = append(set.referrers[key.Parent], referrer{&t.meta.CascadeParents[i], t})
			}
		}
	}
	return set.referrers[name]
}

// cascadeChildren returns the mirrored tables that a change of a table may cascade to, perhaps with repeats.
func (set *tableSet) cascadeChildren(name ddl.Name) (children []*tableState) {
	for _, r := range set.referrersOf(name) {
		children = append(children, r.table)
	}
	return children
}

// definitionOf returns the definition of a mirrored table or of a parent, or nil if it is not known.
func (set *tableSet) definitionOf(name ddl.Name) *ddl.Table {
	if t := set.ByKey[name]; t != nil {
		return t.meta.Definition
	}
	for _, r := range set.referrersOf(name) {
		if r.Own != nil && r.Own.ParentDefinition != nil {
			return r.Own.ParentDefinition
		}
	}
	return nil
}

// followParent keeps up with DDL on a parent. If the DDL may have changed the paths of its cascades, the tables that
// they reach get a re-snapshot.
func (set *tableSet) followParent(ctx context.Context, e ddl.Effect, statement *ddl.Statement) {
	if e.Kind == ddl.Truncated {
		return
	}
	for _, r := range slices.Concat(set.referrersOf(e.Name), set.referrersOf(e.From)) {
		if r.Own != nil && r.Own.ParentDefinition != nil {
			r.Own.ParentDefinition = nil
			if e.Kind == ddl.Altered {
				r.Own.setParentDefinition(e.Table)
			}
			r.table.Revise(func(*envelope.Table) {})
		}
		if e.Kind != ddl.Altered || statement.MayAddForeignKey() || slices.ContainsFunc(slices.Collect(maps.Keys(e.Renames)), r.refersTo) {
			set.RequestResnapshot(ctx, r.table, "a table that cascades to it was altered", 0)
		}
	}
}

// doubtForeignKeys forgets the details of the table's foreign keys that an ALTER TABLE may drop, or give another
// collation.
func (t *tableState) doubtForeignKeys(statement *ddl.Statement) {
	for i, key := range t.meta.CascadeParents {
		if key.Own == nil || t.meta.Definition == nil {
			continue
		}
		doubted := statement.MayDropForeignKey()
		for _, id := range key.Own.Columns {
			at := t.meta.Definition.FindID(id)
			doubted = doubted || at < 0 || (t.meta.Definition.Columns[at].HoldsText() && statement.MayRedefine(t.meta.Definition.Columns[at].Name))
		}
		if doubted {
			t.meta.CascadeParents[i].Own = nil
		}
	}
}

// warnOfCostlyCascades logs the first way in which the options make a table's cascades lead to re-snapshots.
func (t *tableState) warnOfCostlyCascades(ctx context.Context) {
	omitted := func(id int) bool { return t.omits(t.meta.Definition.Columns[t.meta.Definition.FindID(id)].Name) }
	for _, key := range t.meta.CascadeParents {
		var fix string
		switch {
		case key.Via != (ddl.Name{}) && !t.source.selects(key.Via):
			fix = "mirror " + key.Via.String() + " too, through which the cascade passes"
		case key.Own != nil && slices.ContainsFunc(key.Own.Columns, omitted):
			fix = "mirror the columns of the foreign key"
		default:
			continue
		}
		t.source.log.WarnContext(ctx, "the table gets a re-snapshot after each change that may have cascaded to it, since the binlog lacks those rows",
			"table", t.Current.String(), "from", key.Parent.String(), "fix", fix)
		return
	}
}
