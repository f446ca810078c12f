package shape

import (
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
)

// A version is one version of a table, with what is compiled for it.
type version struct {
	// shaped is the table with its notes, or the source's own if it needs none.
	shaped *envelope.Table
	// filter is nil if all rows pass. unusable is set in its place if the filter does not fit the table.
	filter   *rowFilter
	unusable error
	numbers  []numberColumn
	// types are the mirror's rules, which the fix for an unfit number has to repeat.
	types []typeRule
}

// A numberColumn is a column whose values decide its scale.
type numberColumn struct {
	index int
	*digits
}

func (s *Shaper) compile(shaped *envelope.Table, state *tableState) *version {
	v := &version{shaped: shaped, types: s.rules.types}
	if shaped.Filter != nil {
		v.filter, v.unusable = compileStored(shaped, shaped.Filter, shaped.Filter.Columns)
	}
	for i, c := range shaped.Columns {
		if c.Mapped != nil && c.Mapped.Rule == "" {
			v.numbers = append(v.numbers, numberColumn{i, state.digitsOf(c.ID)})
		}
	}
	return v
}

// apply shapes a change, and reports whether anything is left of it.
func (v *version) apply(c *envelope.Change) (keep bool, err error) {
	c.Table = v.shaped
	if v.unusable != nil && c.Op != envelope.Truncate {
		return false, v.unusable
	}
	if v.filter != nil {
		if keep, err := v.filter.apply(c); !keep {
			return false, err
		}
	}
	for _, n := range v.numbers {
		for _, row := range [...]envelope.Row{c.Before, c.After} {
			if row != nil && row[n.index].State == envelope.Present && !n.admit(row[n.index].Text) {
				return false, v.noNumberHolds(c, n, row[n.index].Text)
			}
		}
	}
	return true, nil
}

func (v *version) noNumberHolds(c *envelope.Change, n numberColumn, text []byte) error {
	column, most := v.shaped.Columns[n.index].Name, n.width()
	var kept string
	for _, rule := range v.types {
		kept += rule.text + ","
	}
	return check.Errorf("%s, column %s holds %.60s, which no number of %d digits can hold (its other values have up to %d digits before the point, and %d after it)",
		c, column, text, maxDigits, most.whole, most.scale).
		WithFix("keep the column as text, with tailrace mirror alter --column-types '%s%s.%s=text', or as double if it may be rounded", kept, v.shaped, column)
}

// hasOutgrownScale reports whether a value has needed a larger scale than the shaped table has.
func (v *version) hasOutgrownScale() bool {
	return slices.ContainsFunc(v.numbers, func(n numberColumn) bool { return n.width().scale > v.shaped.Columns[n.index].Mapped.Type.Scale })
}
