package shape

import (
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/filter"
)

// A rowFilter is the filters of one version of a table, compiled for its columns.
type rowFilter struct {
	table      *envelope.Table
	predicates []filter.Predicate
	// tested are the indexes of the columns that the predicates read.
	tested []int
}

// RowFilter returns the test of the rows that belong in a stored table, or nil if all do.
func RowFilter(t *envelope.Table) (func(envelope.Row) bool, error) {
	if t.Filter == nil {
		return nil, nil
	}
	f, err := compileStored(t, t.Filter, t.Filter.Columns)
	if err != nil {
		return nil, err
	}
	return f.passes, nil
}

func compileStored(t *envelope.Table, stored *envelope.Filter, ids map[string]int) (*rowFilter, error) {
	rules, err := ParseRules(stored.Rules, nil, false)
	if err != nil {
		return nil, err
	}
	return compileFilter(t, rules.filters, ids)
}

// compileFilter compiles rules for a table. ids, unless it is nil, has the column that each name in the rules means.
func compileFilter(t *envelope.Table, rules []filterRule, ids map[string]int) (*rowFilter, error) {
	f := &rowFilter{table: t}
	for _, rule := range rules {
		indexes := map[filter.Name]int{}
		for _, name := range rule.condition.Columns() {
			index := indexOfID(t, ids[name.Text])
			if ids == nil {
				index = indexOfName(t, name)
			}
			if index < 0 {
				return nil, check.Errorf("the row filter of %s tests column %s, which the mirrored table does not have", t, name.Text).
					WithFix("correct --row-filter; it cannot test an excluded column")
			}
			indexes[name], f.tested = index, append(f.tested, index)
		}
		predicate, err := rule.condition.Compile(t.Columns, indexes)
		if err != nil {
			return nil, check.Errorf("the row filter of %s cannot be applied: %w", t, err).WithFix("correct --row-filter")
		}
		f.predicates = append(f.predicates, predicate)
	}
	return f, nil
}

func indexOfID(t *envelope.Table, id int) int {
	return slices.IndexFunc(t.Columns, func(c envelope.Column) bool { return c.ID == id && id != 0 })
}

// indexOfName prefers the column that SQL would take the name for.
func indexOfName(t *envelope.Table, name filter.Name) int {
	candidates := []func(string) bool{func(column string) bool { return column == name.Text }}
	if !name.Quoted {
		candidates = []func(string) bool{
			func(column string) bool { return column == strings.ToLower(name.Text) },
			func(column string) bool { return strings.EqualFold(column, name.Text) },
		}
	}
	for _, means := range candidates {
		if index := slices.IndexFunc(t.Columns, func(c envelope.Column) bool { return means(c.Name) }); index >= 0 {
			return index
		}
	}
	return -1
}

func (f *rowFilter) passes(row envelope.Row) bool {
	return !slices.ContainsFunc(f.predicates, func(p filter.Predicate) bool { return p(row) != filter.True })
}

// apply edits a change so that it concerns only rows that pass, and reports whether anything is left of it. A row that
// leaves the filter is deleted, and a row that enters it is created.
func (f *rowFilter) apply(c *envelope.Change) (keep bool, err error) {
	if c.Op == envelope.Truncate {
		return true, nil
	}
	was := f.wasMirrored(c)
	if was == filter.Unknown && c.Before != nil && len(f.table.Key) > 0 && (f.lacksTested(c.Before) || !f.passes(c.Before)) {
		c.Before = f.keyOf(c.Before) // The old row may be one that the filter keeps out.
	}
	if c.Op == envelope.Delete {
		return was != filter.False, nil
	}
	decidable := !f.lacksTested(c.After)
	if decidable && !f.passes(c.After) {
		if was == filter.False {
			return false, nil
		}
		if c.Before == nil {
			c.Before = f.keyOf(c.After)
		}
		c.Op, c.After = envelope.Delete, nil
		return true, nil
	}
	if absent := slices.IndexFunc(c.After, isAbsent); absent >= 0 && (was != filter.True || !decidable) {
		return false, check.Errorf("%s: the source left out the unchanged value of column %s, which a filtered table needs", c, f.table.Columns[absent].Name).
			WithFix("set the table's REPLICA IDENTITY to FULL")
	}
	if c.Op == envelope.Update && was == filter.False {
		c.Op, c.Before = envelope.Create, nil
	}
	return true, nil
}

// wasMirrored says whether the mirror had a change's row before the change.
func (f *rowFilter) wasMirrored(c *envelope.Change) filter.Truth {
	old := c.Before
	if old == nil {
		old = c.After // The key is unchanged.
	}
	inKey := !slices.ContainsFunc(f.tested, func(i int) bool { return !slices.Contains(f.table.Key, i) })
	// In a log that replays, a row may exist before its Create, and an old row may have NULL for what is not known.
	replays := f.table.Replays && len(f.table.Key) > 0
	switch {
	case !replays && (c.Op == envelope.Read || c.Op == envelope.Create):
		return filter.False
	case !inKey && (replays || c.Before == nil || f.lacksTested(old)):
		return filter.Unknown
	case f.passes(old):
		return filter.True
	default:
		return filter.False
	}
}

func (f *rowFilter) lacksTested(row envelope.Row) bool {
	return slices.ContainsFunc(f.tested, func(i int) bool { return isAbsent(row[i]) })
}

func isAbsent(v envelope.Value) bool { return v.State == envelope.Absent }

// keyOf returns an old row that has only the key of a row.
func (f *rowFilter) keyOf(row envelope.Row) envelope.Row {
	key := slices.Repeat(envelope.Row{{State: envelope.Absent}}, len(row))
	for _, i := range f.table.Key {
		key[i] = row[i]
	}
	return key
}
