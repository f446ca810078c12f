// Package exclusion decides which stored columns a sink has to erase.
//
// A sink erases the columns that the user has named, and never a column that only resembles one of them. A source lists
// the excluded columns of the tables that it mirrors. But a sink also holds the history of dropped columns, and of
// tables that were dropped or deselected, of which the source knows nothing. Such columns are matched by name.
//
// The clear values of a hashed column are erased in the same way, and its hashes are kept.
package exclusion

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/pattern"
)

// Column is a column of which a sink has stored values, under the names that it had then.
type Column struct {
	TableID string
	// ID is 0 if the source never said which column it was.
	ID                  int
	Schema, Table, Name string
	// Hashed is set if the stored values are hashes.
	Hashed bool
}

type columnKey struct {
	table string
	id    int
}

// Rules are a mirror's exclusions as of one checkpoint.
type Rules struct {
	// hashing, unless it is nil, has the rules that apply only to clear values.
	hashing *Rules

	tables []*envelope.Table
	names  []string
	// exactNames are the exact names that the user's names stand for, and patterns are those with a wildcard.
	exactNames, patterns []string
	// anyCase is set for a source, such as MySQL, in which column names are case-insensitive.
	anyCase  bool
	excluded []Column
	// mirrored has the type of each column that the source sends. Of two types, it has the hashed one.
	mirrored map[columnKey]envelope.Type
}

// New returns the rules for the names in --exclude-columns and the tables of a checkpoint.
func New(names []string, tables []*envelope.Table) *Rules {
	var excluded []Column
	for _, t := range tables {
		for _, c := range t.Excluded {
			if !c.Resembles {
				excluded = append(excluded, Column{TableID: t.ID, ID: c.ID, Schema: t.Schema, Table: t.Name, Name: c.Name})
			}
		}
	}
	return newRules(names, excluded, tables)
}

// WithHashed returns the rules, extended to the clear values of the columns in --hash-columns. A mirrored table loses
// those values once none of its lineages has them, which is when the snapshot with their hashes takes effect.
func (r *Rules) WithHashed(names []string) *Rules {
	var hashed []Column
	for _, t := range r.tables {
		for _, c := range t.Columns {
			if c.Type.IsHashed() && !sendsClear(r.tables, t.ID, c.ID) {
				hashed = append(hashed, Column{TableID: t.ID, ID: c.ID, Schema: t.Schema, Table: t.Name, Name: c.Name})
			}
		}
	}
	extended := *r
	if len(names)+len(hashed) > 0 {
		extended.hashing = newRules(names, hashed, r.tables)
	}
	return &extended
}

// sendsClear reports whether any lineage of a table has a column's clear values.
func sendsClear(tables []*envelope.Table, tableID string, columnID int) bool {
	return slices.ContainsFunc(tables, func(t *envelope.Table) bool {
		return t.ID == tableID && slices.ContainsFunc(t.Columns, func(c envelope.Column) bool { return c.ID == columnID && !c.Type.IsHashed() })
	})
}

// newRules returns the rules for the user's names, and for the columns that the source has found them to mean.
func newRules(names []string, excluded []Column, tables []*envelope.Table) *Rules {
	r := &Rules{tables: tables, names: names, excluded: excluded, mirrored: map[columnKey]envelope.Type{}}
	for _, t := range tables {
		r.anyCase = r.anyCase || t.IgnoresColumnCase()
		if r.Empty() || t.Status == envelope.Dropped {
			continue
		}
		for _, c := range t.Columns {
			if key := (columnKey{t.ID, c.ID}); !r.mirrored[key].IsHashed() {
				r.mirrored[key] = c.Type
			}
		}
	}
	for _, name := range names {
		if pattern.IsWild(name) {
			r.patterns = append(r.patterns, name)
		}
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
func (r *Rules) Empty() bool { return len(r.names)+len(r.excluded) == 0 && r.hashing == nil }

// Excludes reports whether a column's stored values have to be erased. A column that the source still sends is never
// matched by name, because it may have had that name only in the past.
func (r *Rules) Excludes(c Column) bool {
	if r.Hashes(c) {
		return true
	}
	// An earlier lineage may list as excluded a column whose hashes the next one has.
	sent, isMirrored := r.mirrored[columnKey{c.TableID, c.ID}]
	if c.Hashed && sent.IsHashed() {
		return false
	}
	isExcluded := slices.ContainsFunc(r.excluded, func(e Column) bool {
		if c.ID > 0 {
			return e.TableID == c.TableID && e.ID == c.ID
		}
		return e.Name == c.Name && e.sharesTable(c)
	})
	return isExcluded || (!isMirrored && r.matchesName(c))
}

// Hashes reports whether the stored values are the clear values of a column that is now hashed.
func (r *Rules) Hashes(c Column) bool { return r.hashing != nil && !c.Hashed && r.hashing.Excludes(c) }

// matchesName reports whether one of the user's names is the name under which a column was stored.
func (r *Rules) matchesName(c Column) bool {
	return slices.ContainsFunc(r.patterns, c.matches) || slices.ContainsFunc(r.exactNames, func(name string) bool {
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
	if r.hashing != nil && r.hashing.CoversTable(c) || slices.ContainsFunc(r.patterns, c.matchesTable) {
		return true
	}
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
	if r.hashing != nil {
		for _, line := range r.hashing.List() {
			lines = append(lines, HashedRule(line))
		}
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

// HashedRule returns the line that List has for a name in --hash-columns.
func HashedRule(name string) string { return "hashed " + name }
