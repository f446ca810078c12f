package mysql

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
	"github.com/tailrace-cdc/tailrace/source/mysql/value"
)

// InnoDB carries out CASCADE and SET NULL below the level of the binlog, which has only the parent's change. So a
// change that may have cascaded to a table gives that table a re-snapshot.

// A definition is a table as the server has it now, with the foreign keys that cascade to it, directly or through other
// tables.
type definition struct {
	*ddl.Table
	cascadeParents []ddl.Reference
}

func (s *Source) readDefinition(ctx context.Context, name ddl.Name) (definition, error) {
	own, err := s.server.ReadDefinition(ctx, name)
	if err != nil || s.server.LogsCascades() {
		return definition{Table: own.Table}, err
	}
	d, seen := definition{own.Table, slices.Clone(own.Actions)}, []ddl.Name{name}
	for i := 0; i < len(d.cascadeParents); i++ {
		if parent := d.cascadeParents[i].Parent; !slices.Contains(seen, parent) {
			seen = append(seen, parent)
			if above, err := s.server.ReadDefinition(ctx, parent); err == nil {
				d.cascadeParents = append(d.cascadeParents, above.Actions...)
			} else if !errors.Is(err, binlog.ErrAltered) { // A parent that does not exist gives ErrAltered.
				return d, err
			}
		}
	}
	return d, nil
}

// cascadeChildren returns the mirrored tables that a change of a table may cascade to.
func (set *tableSet) cascadeChildren(name ddl.Name) []*tableState {
	if set.children == nil {
		set.children = map[ddl.Name][]*tableState{}
		for _, t := range set.Sorted() {
			for _, a := range t.meta.CascadeParents {
				set.children[a.Parent] = append(set.children[a.Parent], t)
			}
		}
	}
	return set.children[name]
}

// resnapshotCascadeChildren requests a re-snapshot of a table's cascade children, after DDL that may have changed the
// paths of its cascades.
func (st *streamer) resnapshotCascadeChildren(ctx context.Context, e ddl.Effect, statement *ddl.Statement) {
	if e.Kind == ddl.Truncated || (e.Kind == ddl.Altered && !statement.MayChangeForeignKeys()) {
		return
	}
	for _, t := range slices.Concat(st.cascadeChildren(e.Name), st.cascadeChildren(e.From)) {
		st.RequestResnapshot(ctx, t, "a table that cascades to it was altered", 0)
	}
}

// noteCascades requests a re-snapshot of the tables that an event's rows may have cascaded to.
func (st *streamer) noteCascades(ctx context.Context, e *binlog.Event) {
	for _, t := range st.cascadeChildren(e.Table.Name) {
		for _, a := range t.meta.CascadeParents {
			acts := (e.Op == envelope.Delete && a.OnDelete) || (e.Op == envelope.Update && a.OnUpdate != nil)
			if acts && a.Parent == e.Table.Name && st.Active(t) != nil && (e.Op == envelope.Delete || st.mayChange(e, a.OnUpdate)) {
				reason := "a change of " + a.Parent.String() + " may have cascaded to it, which the binlog does not show"
				st.RequestResnapshot(ctx, t, reason, st.stream.Origin.CommitLSN)
			}
		}
	}
}

var errChanged = errors.New("changed")

// mayChange reports false if an event's updates are known to leave the given columns as they were.
func (st *streamer) mayChange(e *binlog.Event, columns []string) bool {
	parent := st.ByKey[e.Table.Name]
	if parent == nil || parent.meta.Definition == nil {
		return true
	}
	opts := value.Options{Charsets: st.server.Charsets}
	for _, name := range columns {
		opts.Columns = append(opts.Columns, parent.meta.Definition.Find(name))
	}
	reader := value.NewReader(parent.meta.Definition, opts)
	return slices.Contains(opts.Columns, -1) || reader.Bind(e.Table.Types, e.Table.Metadata) != nil ||
		st.stream.Changes(reader, new(envelope.Change), func(c *envelope.Change) error {
			if !slices.EqualFunc(c.Before, c.After, func(a, b envelope.Value) bool { return a.State == b.State && bytes.Equal(a.Text, b.Text) }) {
				return errChanged
			}
			return nil
		}) != nil
}
