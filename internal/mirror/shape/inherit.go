package shape

import (
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// inheritedState returns the first state of a table that the Shaper does not know by its ID. The table keeps the rules
// that it had before the source was renumbered. A new table gets the filter of a table whose rows it may hold, as a
// detached partition or a backup does.
func (s *Shaper) inheritedState(t *envelope.Table) *tableState {
	state := newTableState()
	if former := s.formerSelf(t); former != nil {
		state.takeUp(renumber(former, t))
		return state
	}
	at := slices.IndexFunc(s.listed, func(other *envelope.Table) bool { return other.Filter != nil && resembles(t, other) })
	if at < 0 {
		return state
	}
	state.latest.filter = renumber(s.listed[at], t).Filter
	if s.rules.filterOf(t, nil) == nil && s.rules.filterOf(t, state.latest.filter) != nil {
		s.logger.Warn("the table may hold the rows of a filtered table, and gets the same row filter", "table", t.String(),
			"resembles", s.listed[at].String(), "fix", "to mirror other rows of it, give it a --row-filter of its own")
	}
	return state
}

// takeUpDigits gives a table's columns the digits that their namesakes have needed in the table that had its name. A
// target keeps that table's history and marked rows under the name.
func (s *Shaper) takeUpDigits(t *envelope.Table, state *tableState) {
	for _, other := range s.listed {
		if other.ID != t.ID && other.Schema == t.Schema && other.Name == t.Name {
			state.widenFor(renumber(other, t))
		}
	}
}

// formerSelf returns what a table was before the source was renumbered, or nil. Its ID counts only if no listed table
// has its name, and the columns are the same.
func (s *Shaper) formerSelf(t *envelope.Table) *envelope.Table {
	if !s.renumbered {
		return nil
	}
	at := slices.IndexFunc(s.listed, func(other *envelope.Table) bool { return other.Schema == t.Schema && other.Name == t.Name })
	if at < 0 {
		at = slices.IndexFunc(s.listed, func(other *envelope.Table) bool { return other.ID == t.ID && hasColumnsOf(t, other) })
	}
	if at < 0 {
		return nil
	}
	return s.listed[at]
}

// resembles reports whether a table looks like a copy or a former partition of another. Tables of one name in two
// schemas are more likely to belong to two tenants.
func resembles(t, other *envelope.Table) bool {
	if t.Name != other.Name && strings.HasPrefix(t.Name, other.Name) {
		return hasColumnsOf(t, other) || hasColumnsOf(other, t)
	}
	return t.Schema == other.Schema && hasColumnsOf(t, other) && hasColumnsOf(other, t)
}

// hasColumnsOf reports whether a table has a column of each name that another has.
func hasColumnsOf(t, other *envelope.Table) bool {
	return !slices.ContainsFunc(other.Columns, func(c envelope.Column) bool { return idByName(t, c.Name) < 0 })
}

func idByName(t *envelope.Table, name string) int {
	if at := slices.IndexFunc(t.Columns, func(c envelope.Column) bool { return c.Name == name }); at >= 0 {
		return t.Columns[at].ID
	}
	return -1
}

// renumber returns a shaped table whose columns have the IDs of their namesakes in another table, or else -1.
func renumber(shaped, like *envelope.Table) *envelope.Table {
	t := *shaped
	t.Columns = slices.Clone(t.Columns)
	ids := map[int]int{}
	for i, c := range t.Columns {
		ids[c.ID] = idByName(like, c.Name)
		t.Columns[i].ID = ids[c.ID]
	}
	if shaped.Filter != nil {
		t.Filter = &envelope.Filter{Rules: shaped.Filter.Rules, Columns: map[string]int{}}
		for name, id := range shaped.Filter.Columns {
			t.Filter.Columns[name] = ids[id]
		}
	}
	return &t
}
