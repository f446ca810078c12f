// Package exclusion decides which stored columns a sink has to erase.
//
// A sink erases the columns that the user has named, and never a column that only resembles one of them. A source lists
// the excluded columns of the tables that it mirrors. But a sink also holds the history of dropped columns, and of
// tables that were dropped or deselected, of which the source knows nothing. Such columns are matched by name.
package exclusion

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// Column is a column of which a sink has stored values, under the names that it had then.
type Column struct {
	TableID string
	// ID is 0 if the source never said which column it was.
	ID                  int
	Schema, Table, Name string
}

type columnKey struct {
	table string
	id    int
}

// Rules are a mirror's exclusions as of one checkpoint.
type Rules struct {
	names []string
	// exactNames are the exact names that the user's names stand for.
	exactNames []string
	// anyCase is set for a source, such as MySQL, in which column names are case-insensitive.
	anyCase  bool
	excluded []Column
	mirrored map[columnKey]bool
}

// New returns the rules for the names in --exclude-columns and the tables of a checkpoint.
func New(names []string, tables []*envelope.Table) *Rules {
	r := &Rules{names: names, mirrored: map[columnKey]bool{}}
	for _, t := range tables {
		r.anyCase = r.anyCase || t.IgnoresColumnCase()
		for _, c := range t.Excluded {
			if !c.Resembles {
				r.excluded = append(r.excluded, Column{t.ID, c.ID, t.Schema, t.Name, c.Name})
			}
		}
	}
	for _, t := range tables {
		if r.Empty() || t.Status == envelope.Dropped {
			continue
		}
		for _, c := range t.Columns {
			r.mirrored[columnKey{t.ID, c.ID}] = true
		}
	}
	for _, name := range names {
		r.exactNames = append(r.exactNames, interpretations(name, r.excluded)...)
		for _, e := range r.excluded {
			if r.anyCase && strings.EqualFold(name, e.Table+"."+e.Name) { // The name leaves out the URL's database.
				r.exactNames = append(r.exactNames, e.Schema+"."+e.Table+"."+e.Name)
			}
		}
	}
	return r
}

// Empty reports whether nothing is to be erased.
func (r *Rules) Empty() bool { return len(r.names)+len(r.excluded) == 0 }

// Excludes reports whether a column's values have to be erased. A column that the source still sends is never matched by
// name, because it may have had that name only in the past.
func (r *Rules) Excludes(c Column) bool {
	isExcluded := slices.ContainsFunc(r.excluded, func(e Column) bool {
		if c.ID > 0 {
			return e.TableID == c.TableID && e.ID == c.ID
		}
		return e.Name == c.Name && e.sharesTable(c)
	})
	return isExcluded || (!r.mirrored[columnKey{c.TableID, c.ID}] && r.matchesName(c))
}

// matchesName reports whether one of the user's names is the name under which a column was stored.
func (r *Rules) matchesName(c Column) bool {
	return slices.ContainsFunc(r.exactNames, func(name string) bool {
		if at := len(name) - len(c.Name); r.anyCase && at > 0 && strings.EqualFold(name[at:], c.Name) {
			name = name[:at] + c.Name
		}
		return c.hasExactName(name)
	})
}

func (c Column) sharesTable(other Column) bool {
	return c.TableID == other.TableID || (c.Schema == other.Schema && c.Table == other.Table)
}

// CoversTable reports whether the user has named any column of a column's table.
func (r *Rules) CoversTable(c Column) bool {
	return slices.ContainsFunc(r.excluded, c.sharesTable) || slices.ContainsFunc(r.exactNames, func(name string) bool {
		for i := range name { // The column's own name may hold a dot.
			if name[i] == '.' && (consistsOf(name[:i], c.Schema, c.Table) || (c.Schema == "public" && consistsOf(name[:i], c.Table))) {
				return true
			}
		}
		return false
	})
}

// List returns a line for each rule, so that a sink can record which rules it has applied.
func (r *Rules) List() []string {
	lines := slices.Clone(r.names)
	for _, e := range r.excluded {
		lines = append(lines, fmt.Sprintf("%s.%s.%s (%s/%d)", e.Schema, e.Table, e.Name, e.TableID, e.ID))
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}
