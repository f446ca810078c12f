package mysql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/mysql/cascade"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// A firing is a foreign key's response to a delete or an update of its parent.
type firing struct {
	referrer
	op envelope.Op
}

// action returns what a key with known details does.
func (f firing) action() cascade.Action {
	switch {
	case (f.op == envelope.Delete && f.Own.NullsOnDelete) || (f.op == envelope.Update && f.Own.NullsOnUpdate):
		return cascade.SetNull
	case f.op == envelope.Delete:
		return cascade.Delete
	default:
		return cascade.Copy
	}
}

// trace returns the step of a firing, with all the steps that follow from it. It returns nil if the table does not take
// the cascade by this key, and requests a re-snapshot of each table on the way that cannot take it row by row.
func (st *streamer) trace(ctx context.Context, f firing) *cascade.Step {
	if step, traced := st.cascades.steps[f]; traced {
		return step
	}
	st.cascades.steps[f] = nil
	if f.Via != (ddl.Name{}) { // If the table in between is followed, its own key leads here.
		if via := st.ByKey[f.Via]; via == nil || via.Current.Status != envelope.Following {
			st.giveUp(ctx, f.referrer, fmt.Errorf("the mirror does not have the rows of %s in between", f.Via))
		}
		return nil
	}
	if err := st.checkFiring(f); err != nil {
		st.giveUp(ctx, f.referrer, err)
		return nil
	}
	key := st.cascades.keys[f.foreignKey]
	if key == nil {
		key = st.childOf(f.table).NewKey(f.table.indexesOf(f.Own.Columns), f.Own.Collations)
		st.cascades.keys[f.foreignKey] = key
	}
	step := key.NewStep(f.action(), st.stream.Origin.CommitLSN)
	st.cascades.steps[f] = step
	st.traceOnward(ctx, f, step)
	return step
}

// traceOnward adds the steps that follow from the rows that a firing changes.
func (st *streamer) traceOnward(ctx context.Context, f firing, step *cascade.Step) {
	op := envelope.Update
	if f.action() == cascade.Delete {
		op = envelope.Delete
	}
	for _, r := range st.referrersOf(f.table.Key()) {
		switch {
		case !r.actsOn(op) || (op == envelope.Update && !slices.ContainsFunc(r.OnUpdate, f.hasColumn)):
		case f.table.isFiltered():
			st.giveUp(ctx, r, fmt.Errorf("a row filter keeps rows of %s out of the mirror", f.table.Current))
		case f.action() == cascade.SetNull: // Another key may delete the same rows, and the outcome depends on which is first.
			st.giveUp(ctx, r, errors.New("it refers to columns that another foreign key sets to NULL"))
		default:
			if next := st.trace(ctx, firing{r, op}); next != nil {
				step.Then(next, f.table.indexesOf(f.table.idsOf(r.Own.Referenced)))
			}
		}
	}
}

// giveUp requests a re-snapshot of a table that a key has cascaded to, and of all that the cascade may go on to.
func (st *streamer) giveUp(ctx context.Context, r referrer, cause error) {
	for _, t := range append(st.cascadeChildren(r.table.Key()), r.table) {
		if st.Active(t) != nil {
			reason := fmt.Sprintf("a change of %s may have cascaded to %s, which the binlog does not show, and %v", r.Parent, r.table.Current, cause)
			st.RequestResnapshot(ctx, t, reason, st.stream.Origin.CommitLSN)
		}
	}
}

var errKeyUnknown = errors.New("the foreign key has to be read again")

// checkFiring returns why the rows that a table's own key changes cannot be worked out.
func (st *streamer) checkFiring(f firing) error {
	t, parent := f.table, st.definitionOf(f.Parent)
	switch {
	case st.lookup == nil:
		return errors.New("the target cannot be asked for the rows")
	case t.Current.Status != envelope.Following:
		return errors.New("that table is waiting for a snapshot")
	case f.Own == nil || parent == nil || st.server.LogsCascades(): // The server may have been upgraded.
		return errKeyUnknown
	case st.childOf(t) == nil:
		return errors.New("the transaction is too large")
	}
	for n, id := range f.Own.Columns {
		own, referenced := t.meta.Definition.FindID(id), parent.Find(f.Own.Referenced[n])
		if own < 0 || referenced < 0 {
			return errKeyUnknown
		}
		c := &t.meta.Definition.Columns[own]
		err := st.checkColumn(f, c, &parent.Columns[referenced], f.Own.Collations[n])
		if err == nil && f.action() != cascade.Delete {
			err = st.checkUpdated(f, c)
		}
		if err != nil {
			return fmt.Errorf("the foreign key's column %s %w", c.Name, err)
		}
	}
	return nil
}

// checkColumn returns why a parent's values cannot be looked up in a column of a key. The error follows the column's
// name.
func (st *streamer) checkColumn(f firing, c, referenced *ddl.Column, collation string) error {
	t, parent := f.table, st.ByKey[f.Parent]
	// A BINARY is padded to its length, and so is a CHAR that is copied to a VARCHAR.
	sameType := c.Type == referenced.Type && slices.Equal(c.Labels, referenced.Labels) && c.Unsigned == referenced.Unsigned &&
		(c.HoldsText() || strings.HasSuffix(c.Type, "int") || c.Type == "varbinary" || (c.Length == referenced.Length && c.Scale == referenced.Scale))
	bothText := strings.HasSuffix(c.Type, "char") && strings.HasSuffix(referenced.Type, "char")
	switch {
	case t.omits(c.Name) || (parent != nil && parent.omits(referenced.Name)):
		return errors.New("is excluded, or the parent's is")
	case parent != nil && parent.hashes(referenced.Name) != t.hashes(c.Name):
		return errors.New("is hashed in only one of the two tables")
	case t.hashes(c.Name) && collation != "":
		return errors.New("is hashed, so its values cannot be compared under their collation")
	case !sameType && (!bothText || f.action() == cascade.Copy):
		return errors.New("has another type than the parent's")
	default:
		return nil
	}
}

// checkUpdated returns why the outcome of an update of a key's column is not known. The error follows the column's name.
func (st *streamer) checkUpdated(f firing, c *ddl.Column) error {
	t := f.table
	isInput := slices.ContainsFunc(t.meta.Definition.Columns, func(other ddl.Column) bool {
		return slices.ContainsFunc(other.Inputs, func(input string) bool { return strings.EqualFold(input, c.Name) })
	})
	isShared := slices.ContainsFunc(t.meta.CascadeParents, func(other foreignKey) bool {
		return other.Own != f.Own && other.Via == (ddl.Name{}) && (other.Own == nil || slices.Contains(other.Own.Columns, c.ID))
	})
	switch {
	case isInput:
		return errors.New("is the input of a generated column")
	case isShared: // The outcome depends on the order in which InnoDB takes the keys.
		return errors.New("is in another cascading key too")
	case t.isFiltered() && (st.cfg.FilterReads == nil || st.cfg.FilterReads(t.Current, c.ID)):
		return errors.New("is in the row filter, so rows may have entered the mirror")
	default:
		return nil
	}
}

// hasColumn reports whether a key with known details has a column of its table.
func (r referrer) hasColumn(name string) bool {
	i := r.table.meta.Definition.Find(name)
	return i < 0 || slices.Contains(r.Own.Columns, r.table.meta.Definition.Columns[i].ID)
}

func (t *tableState) isFiltered() bool {
	return t.source.cfg.IsFiltered != nil && t.source.cfg.IsFiltered(t.Current)
}

// idsOf returns the IDs of some columns that the table's definition has.
func (t *tableState) idsOf(names []string) (ids []int) {
	for _, name := range names {
		ids = append(ids, t.meta.Definition.Columns[t.meta.Definition.Find(name)].ID)
	}
	return ids
}

// indexesOf returns the indexes in the current entry of the columns with some IDs.
func (t *tableState) indexesOf(ids []int) (indexes []int) {
	for _, id := range ids {
		indexes = append(indexes, slices.IndexFunc(t.Current.Columns, func(c envelope.Column) bool { return c.ID == id }))
	}
	return indexes
}
