package warehouse

import (
	"slices"

	"github.com/tailrace-cdc/tailrace/internal/mirror/exclusion"
)

// identify returns a column as exclusions know it.
func (t *Table) identify(c Column) exclusion.Column {
	column := exclusion.Column{TableID: t.SourceID, ID: c.ID, Schema: t.SourceSchema, Table: t.SourceName, Name: c.Source}
	if t.MatchByName {
		column.ID = 0
	}
	return column
}

// dropExcluded takes the excluded columns out of the $changes of a table that is
// being mirrored. Its table has lost them already, as the source no longer lists them.
func dropExcluded(rules *exclusion.Rules, old, next *Table) {
	next.Retired = slices.DeleteFunc(next.Retired, func(c Column) bool {
		was, _ := withTag(old.changeColumns(), c.Tag)
		return c.Erased || rules.Hide(next.identify(c)) || (c.ID == 0 && rules.Hide(old.identify(was)))
	})
}

// eraseExcluded sets the excluded columns to NULL in a table that keeps its last
// rows. It does not drop them, which a view or a policy could stand in the way of.
// The objects are now those of old, and will have the names of next.
func (p Plan) eraseExcluded(rules *exclusion.Rules, found Found, old, next *Table) {
	erase := func(was, suffix string, c Column) {
		if found.hasColumn(old, was, c.Name) {
			next.Work.Erase = append(next.Work.Erase, p.Blank(p.name(next, suffix), c.Name, c.Type))
		}
	}
	for _, columns := range [][]Column{next.Columns, next.Retired} {
		for i, c := range columns {
			if c.Erased || !rules.Hide(next.identify(c)) {
				continue
			}
			columns[i].Erased, columns[i].Fill, next.Lineage = true, nil, ""
			if _, inTable := withTag(next.Columns, c.Tag); inTable {
				erase("", "", c)
			}
			for _, stored := range c.inHistory() {
				erase(old.historySuffix(), next.historySuffix(), stored)
			}
		}
	}
}

// hasExcluded reports whether a target holds values of an excluded column.
func (t *Table) hasExcluded(rules *exclusion.Rules) bool {
	return slices.ContainsFunc(slices.Concat(t.Columns, t.Retired), func(c Column) bool { return !c.Erased && rules.Hide(t.identify(c)) })
}

// Stores reports whether a name from --exclude-columns means a column that the target has or had.
func (t *Table) Stores(name string) bool {
	return slices.ContainsFunc(slices.Concat(t.Columns, t.Retired), func(c Column) bool { return t.identify(c).IsNamed(name) })
}
