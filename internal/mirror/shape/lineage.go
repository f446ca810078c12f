package shape

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/pattern"
	"github.com/tailrace-cdc/tailrace/internal/typemap"
)

// A tableState is what a Shaper knows of one table, through all its lineages.
type tableState struct {
	// lineages has each lineage by its table's Copy, and latest is the one that began last.
	lineages map[int]*lineage
	latest   *lineage
	// digits has the unbounded decimal columns, by ID.
	digits map[int]*digits
}

func newTableState() *tableState {
	return &tableState{lineages: map[int]*lineage{}, latest: &lineage{}, digits: map[int]*digits{}}
}

func (s *tableState) digitsOf(column int) *digits {
	if s.digits[column] == nil {
		s.digits[column] = &digits{}
	}
	return s.digits[column]
}

// takeUp makes a stored table's lineage the latest, and notes the digits that its values have needed.
func (s *tableState) takeUp(t *envelope.Table) {
	s.latest = storedLineage(t)
	s.widenFor(t)
}

func (s *tableState) widenFor(t *envelope.Table) {
	for _, c := range t.Columns {
		if c.Mapped != nil && c.Mapped.Rule == "" {
			s.digitsOf(c.ID).widen(width{c.Mapped.WholeDigits, c.Mapped.Type.Scale})
		}
	}
}

// A lineage has the rules under which the rows of one lineage of a table are stored.
type lineage struct {
	filter *envelope.Filter
	// columns has the choice for each column that the lineage has had, by ID.
	columns map[int]choice
}

// A choice is how a column is stored: as its own type, as the type of a rule, or as a number that its values decide.
type choice struct {
	// from is the type for which the choice was made.
	from     envelope.Type
	rule     string
	to       envelope.Type
	inferred bool
}

// storedLineage returns the lineage of a table that a checkpoint lists.
func storedLineage(t *envelope.Table) *lineage {
	l := &lineage{filter: t.Filter, columns: map[int]choice{}}
	for _, c := range t.Columns {
		switch {
		case c.Mapped == nil:
			l.columns[c.ID] = choice{from: c.Type}
		case c.Mapped.Rule == "":
			l.columns[c.ID] = choice{from: c.Type, inferred: true}
		default:
			l.columns[c.ID] = choice{from: c.Type, rule: c.Mapped.Rule, to: c.Mapped.Type}
		}
	}
	return l
}

// newLineage returns the lineage that a snapshot of a table would begin. A rule that applied to the lineage before it
// still applies, though its table or its column has been renamed.
func (r Rules) newLineage(t *envelope.Table, before *lineage) *lineage {
	l := &lineage{filter: r.filterOf(t, before.filter), columns: map[int]choice{}}
	for i, c := range t.Columns {
		l.columns[c.ID] = r.choose(t, i, before.columns[c.ID].rule)
	}
	return l
}

func (r Rules) filterOf(t *envelope.Table, before *envelope.Filter) *envelope.Filter {
	f := &envelope.Filter{Columns: map[string]int{}}
	// A rule that names the table in full takes the place of those that it has from another name.
	named := slices.ContainsFunc(r.filters, func(rule filterRule) bool { return rule.matches(t) && !pattern.IsWild(rule.table) })
	for _, rule := range r.filters {
		inherited := before != nil && (!named || rule.matches(t)) &&
			slices.ContainsFunc(before.Rules, func(text string) bool { return tableOfFilter(text) == rule.table })
		if !inherited && !rule.matches(t) {
			continue
		}
		f.Rules = append(f.Rules, rule.text)
		for _, name := range rule.condition.Columns() {
			if inherited && indexOfID(t, before.Columns[name.Text]) >= 0 {
				f.Columns[name.Text] = before.Columns[name.Text]
			} else if index := indexOfName(t, name); index >= 0 {
				f.Columns[name.Text] = t.Columns[index].ID
			}
		}
	}
	if f.Rules == nil {
		return nil
	}
	slices.Sort(f.Rules)
	return f
}

// choose returns the choice for a column. earlier is the rule that it has had, if any.
func (r Rules) choose(t *envelope.Table, index int, earlier string) choice {
	column := t.Columns[index]
	for _, rule := range r.types {
		if (rule.text == earlier || rule.matches(t, column.Name)) && rule.check(t, index) == nil {
			return choice{from: column.Type, rule: rule.text, to: rule.to}
		}
	}
	return choice{from: column.Type, inferred: r.infersNumbers && isUnbounded(column.Type)}
}

// update makes the choices for the columns that DDL has added or changed. The rows that are older than a column hold its
// Fill, so a column whose Fill does not fit keeps its own type until the next snapshot.
func (l *lineage) update(t *envelope.Table, rules Rules, state *tableState) {
	for i, c := range t.Columns {
		was, known := l.columns[c.ID]
		if c.ID == 0 || (known && was.from == c.Type) {
			continue
		}
		now := rules.choose(t, i, was.rule)
		if known && now.inferred && was.from.Kind == envelope.Decimal { // The rows so far have the former type's digits.
			now.inferred = state.digitsOf(c.ID).widen(width{was.from.Precision - was.from.Scale, was.from.Scale})
		}
		if c.Mapped = now.mapping(state, c.ID); c.Mapped != nil && c.Fill != nil {
			if _, err := typemap.Converter(c)([]byte(*c.Fill)); err != nil || (now.inferred && !state.digitsOf(c.ID).admit([]byte(*c.Fill))) {
				now = choice{from: c.Type}
			}
		}
		l.columns[c.ID] = now
	}
}

func (c choice) mapping(state *tableState, column int) *envelope.Mapping {
	switch {
	case c.inferred:
		return state.digitsOf(column).mapping()
	case c.rule != "":
		return &envelope.Mapping{Type: c.to, Rule: c.rule}
	default:
		return nil
	}
}

// keepScales gives each inferred column the scale that it had as a bounded decimal in the lineage before, whose values
// a target may keep.
func (l *lineage) keepScales(before *lineage, state *tableState) {
	for id, c := range l.columns {
		if was := cmp.Or(before.columns[id].to, before.columns[id].from); c.inferred && was.Kind == envelope.Decimal {
			state.digitsOf(id).widen(width{scale: max(0, was.Scale)})
		}
	}
}

// droppedScales returns the scales of the lineage's inferred columns that a table no longer has, or nil.
func (l *lineage) droppedScales(t *envelope.Table, state *tableState) (scales map[int]int) {
	for id, c := range l.columns {
		if c.inferred && indexOfID(t, id) < 0 {
			if scales == nil {
				scales = map[int]int{}
			}
			scales[id] = state.digitsOf(id).width().scale
		}
	}
	return scales
}

// storesAlike reports whether two lineages would store the same rows of a table, as the same types.
func (l *lineage) storesAlike(other *lineage, t *envelope.Table) bool {
	if (l.filter == nil) != (other.filter == nil) {
		return false
	}
	if l.filter != nil && (!slices.Equal(l.filter.Rules, other.filter.Rules) || !maps.Equal(l.filter.Columns, other.filter.Columns)) {
		return false
	}
	return !slices.ContainsFunc(t.Columns, func(c envelope.Column) bool {
		a, b := l.columns[c.ID], other.columns[c.ID]
		return a.to != b.to || a.inferred != b.inferred
	})
}
