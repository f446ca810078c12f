package warehouse

import (
	"slices"

	"github.com/tailrace-cdc/tailrace/internal/mirror/exclusion"
)

// identify describes a column in the terms that exclusion rules match on.
func (t *Table) identify(c Column) exclusion.Column {
	column := exclusion.Column{TableID: t.SourceID, ID: c.ID, Schema: t.SourceSchema, Table: t.SourceName, Name: c.Source}
	if t.MatchByName {
		column.ID = 0
	}
	return column
}

// dropExcluded takes the excluded columns out of the $changes of a table that is being mirrored. The table itself has
// lost those columns already, since the source no longer lists them.
func dropExcluded(rules *exclusion.Rules, old, next *Table) {
	next.Retired = slices.DeleteFunc(next.Retired, func(c Column) bool {
		was, _ := withTag(old.changeColumns(), c.Tag)
		return c.Erased || rules.Excludes(next.identify(c)) || (c.ID == 0 && rules.Excludes(old.identify(was)))
	})
}

// eraseExcluded sets the excluded columns to NULL in a table that keeps its last rows. It does not drop the columns,
// because a view or a policy could prevent that. The objects exist under the names of old, and will have the names of
// next when the statements run.
func (p Plan) eraseExcluded(rules *exclusion.Rules, found Inventory, old, next *Table) {
	erase := func(was, suffix string, c Column) {
		if found.hasColumn(old, was, c.Name) {
			next.Work.Erase = append(next.Work.Erase, p.SetNull(p.name(next, suffix), c.Name, c.Type))
		}
	}
	for _, columns := range [][]Column{next.Columns, next.Retired} {
		for i, c := range columns {
			if c.Erased || !rules.Excludes(next.identify(c)) {
				continue
			}
			columns[i].Erased, columns[i].Fill, next.Lineage = true, nil, ""
			if _, inTable := withTag(next.Columns, c.Tag); inTable {
				erase("", "", c)
			}
			for _, stored := range c.inChangesTable() {
				erase(old.changesTableSuffix(), next.changesTableSuffix(), stored)
			}
		}
	}
}

// hasExcluded reports whether the table or its $changes holds values of an excluded column.
func (t *Table) hasExcluded(rules *exclusion.Rules) bool {
	return slices.ContainsFunc(slices.Concat(t.Columns, t.Retired), func(c Column) bool { return !c.Erased && rules.Excludes(t.identify(c)) })
}

// Stores reports whether a name from --exclude-columns means a column that the table has or had.
func (t *Table) Stores(name string) bool {
	return slices.ContainsFunc(slices.Concat(t.Columns, t.Retired), func(c Column) bool { return t.identify(c).IsNamed(name) })
}
