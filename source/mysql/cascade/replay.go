package cascade

import (
	"errors"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// A replay applies a journal's entries to the rows that have been found, as InnoDB did to the tables.
type replay struct {
	weights *weights
	// deliver is nil in a trial.
	deliver func(*envelope.Change) error

	rows map[*Child]map[string]counted
	// referring holds the identities of the rows that have, or once had, each value of a key.
	referring map[*Key]map[string][]string
	// unmirrored describes the changes of each failed table.
	unmirrored map[*Child]*envelope.Table

	// missing holds the values whose rows have yet to be looked up. faults says why a table cannot take its cascades,
	// which counts only if nothing was missing.
	missing map[*Key]map[string]envelope.Row
	faults  map[*Child]error
}

func newReplay(children []*Child, known *weights) *replay {
	r := &replay{
		weights: known, rows: map[*Child]map[string]counted{}, referring: map[*Key]map[string][]string{},
		unmirrored: map[*Child]*envelope.Table{}, missing: map[*Key]map[string]envelope.Row{}, faults: map[*Child]error{},
	}
	for _, c := range children {
		if c.Err != nil {
			described := *c.Table
			described.Status = envelope.Unmirrored
			r.unmirrored[c] = &described
		}
		for _, found := range c.found {
			r.count(c, found.row.unpack(), found.count)
		}
	}
	return r
}

func (r *replay) run(entries []entry) (err error) {
	for i := 0; i < len(entries) && err == nil; i++ {
		switch e := &entries[i]; {
		case e.step != nil:
			err = r.cascade(e.step, e.before.unpack(), e.after.unpack(), e.origin)
		case e.child.Since != 0:
			err = r.change(e)
		}
	}
	return err
}

// change applies a change that the binlog has, and delivers it if it was held back.
func (r *replay) change(e *entry) error {
	c := &envelope.Change{Table: e.table, Op: e.op, Before: e.before.unpack(), After: e.after.unpack()}
	if e.child.Err != nil {
		c.Table = r.unmirrored[e.child]
	} else {
		r.apply(e.child, c)
	}
	if e.origin == nil || r.deliver == nil {
		return nil
	}
	c.Origin = *e.origin
	return r.deliver(c)
}

func (r *replay) apply(child *Child, c *envelope.Change) {
	if c.Before != nil {
		r.count(child, c.Before, -1)
	}
	if c.After != nil {
		r.count(child, c.After, 1)
	}
}

// count adds copies of a row, or with a negative number removes them.
func (r *replay) count(c *Child, row envelope.Row, copies int) {
	id := c.identify(row)
	if len(c.Table.Key) == 0 {
		copies += r.rows[c][id].count
	} else if copies < 0 {
		delete(r.rows[c], id)
		return
	}
	put(r.rows, c, id, counted{pack(row), copies})
	for _, k := range c.keys {
		if values := Pick(row, k.columns); !hasNull(values) {
			value := r.weights.of(k, values)
			put(r.referring, k, value, append(r.referring[k][value], id))
		}
	}
}

var errRowNotFound = errors.New("the mirror does not have a row that was deleted")

// cascade changes the rows that refer to a parent. Before and after are the parent's values, as for Fires.
func (r *replay) cascade(s *Step, before, after envelope.Row, origin *envelope.Origin) error {
	k, child := s.key, s.key.child
	if child.Err != nil || !Fires(before, after) {
		return nil //nolint:nilerr // A child with an error gets a re-snapshot, and the other tables go on.
	}
	value := r.weights.of(k, before)
	if !k.complete && !k.lookedUp[value] {
		put(r.missing, k, value, before)
	}
	ids := slices.Compact(slices.Sorted(slices.Values(r.referring[k][value])))
	delete(r.referring[k], value)
	for _, id := range ids {
		found := r.rows[child][id]
		if found.count < 0 { // The target may have the row in other words, and it would be deleted twice.
			r.faults[child] = errRowNotFound
		}
		row := found.row.unpack()
		if row == nil || !r.refers(k, row, value) {
			continue
		}
		// A cascade that comes back to the table may take some of the copies.
		for n := 0; n < found.count && r.rows[child][id].count > 0; n++ {
			if err := r.act(s, s.changeOf(row, before, after), origin); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *replay) refers(k *Key, row envelope.Row, value string) bool {
	values := Pick(row, k.columns)
	return !hasNull(values) && r.weights.of(k, values) == value
}

// changeOf returns what a step does to a row. InnoDB copies only the values that have changed in the parent.
func (s *Step) changeOf(row, before, after envelope.Row) *envelope.Change {
	c := &envelope.Change{Table: s.key.child.Table, Op: envelope.Delete, Before: row}
	if s.action == Delete {
		return c
	}
	c.Op, c.After = envelope.Update, slices.Clone(row)
	for n, i := range s.key.columns {
		if s.action == SetNull {
			c.After[i] = envelope.Value{}
		} else if !sameValue(before[n], after[n]) {
			c.After[i] = after[n]
		}
	}
	return c
}

// act applies and delivers a change that a step has made, and then takes the steps that follow from it.
func (r *replay) act(s *Step, c *envelope.Change, origin *envelope.Origin) (err error) {
	child, before, after := s.key.child, c.Before, c.After
	c.Origin = *origin
	r.apply(child, c)
	if r.deliver != nil {
		err = r.deliver(c)
	} else if rejected := child.Admit(c); rejected != nil {
		r.faults[child] = rejected
	}
	for i := 0; i < len(s.onward) && err == nil; i++ {
		next := s.onward[i]
		err = r.cascade(next.Step, Pick(before, next.referenced), Pick(after, next.referenced), origin)
	}
	return err
}
