package mysql

import (
	"context"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/mirror/pattern"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// listing returns the name in Tables that means a table and has no wildcard, or "".
func (s *Source) listing(name ddl.Name) string {
	if i := slices.IndexFunc(s.cfg.Tables, func(given string) bool { return s.namesTable(given, name) && !pattern.IsWild(given) }); i >= 0 {
		return s.cfg.Tables[i]
	}
	return ""
}

func (s *Source) excludes(name ddl.Name) bool {
	return s.excludedAs(name) != ""
}

// A renamedTable is a table that a name in ExcludeTables meant before the table was renamed.
type renamedTable struct {
	Given string   `json:"given"`
	Now   ddl.Name `json:"now"`
}

// excludedAs returns the name in ExcludeTables that means a table, or meant it before a rename, or "".
func (s *Source) excludedAs(name ddl.Name) string {
	if i := slices.IndexFunc(s.cfg.ExcludeTables, func(given string) bool { return s.namesTable(given, name) }); i >= 0 {
		return s.cfg.ExcludeTables[i]
	}
	if i := slices.IndexFunc(s.renamedTables, func(t renamedTable) bool { return t.Now == name }); i >= 0 && s.listing(name) == "" {
		return s.renamedTables[i].Given
	}
	return ""
}

func (s *Source) addRenamedTable(t renamedTable) {
	if slices.Contains(s.cfg.ExcludeTables, t.Given) && !slices.Contains(s.renamedTables, t) {
		s.renamedTables = append(slices.Clip(s.renamedTables), t)
	}
}

// followExcludedTable keeps an excluded table out after a rename, unless it takes the name of a mirrored one.
func (set *tableSet) followExcludedTable(e ddl.Effect) {
	given := set.excludedAs(e.From)
	set.renamedTables = slices.DeleteFunc(slices.Clone(set.renamedTables), func(t renamedTable) bool {
		return t.Now == e.From || (e.Kind == ddl.Dropped && t.Now == e.Name)
	})
	if e.Kind == ddl.Renamed && set.ByKey[e.Name] == nil && !set.excludes(e.Name) {
		set.addRenamedTable(renamedTable{given, e.Name})
	}
}

// selects reports whether the options select a table. The tables of an online schema tool count only if Tables names
// them without a wildcard.
func (s *Source) selects(name ddl.Name) bool {
	return ((s.covers(name) && !name.IsScratch()) || s.listing(name) != "") && !s.excludes(name)
}

// covers reports whether a table's whole database is selected, or a name in Tables matches the table.
func (s *Source) covers(name ddl.Name) bool {
	if len(s.cfg.Schemas)+len(s.cfg.Tables) == 0 {
		return s.fold(s.server.Database) == name.Database
	}
	return slices.ContainsFunc(s.cfg.Schemas, func(given string) bool { return s.namesDatabase(given, name.Database) }) ||
		slices.ContainsFunc(s.cfg.Tables, func(given string) bool { return s.namesTable(given, name) })
}

// givenDatabases returns the names, which may be patterns, of the databases that may hold a selected table.
func (s *Source) givenDatabases() []string {
	all := slices.Clone(s.cfg.Schemas)
	for _, given := range s.cfg.Tables {
		if database, _, qualified := strings.Cut(given, "."); qualified {
			all = append(all, database)
		} else {
			all = append(all, s.server.Database)
		}
	}
	if len(all) == 0 {
		return []string{s.server.Database}
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

// maySelectIn reports whether a database may hold a selected table.
func (s *Source) maySelectIn(database string) bool {
	return slices.ContainsFunc(s.givenDatabases(), func(given string) bool { return s.namesDatabase(given, database) })
}

// databases returns the databases that may hold a selected table, with each pattern replaced by its present matches.
func (s *Source) databases(ctx context.Context) (all []string, err error) {
	given := s.givenDatabases()
	for _, database := range given {
		if !isPattern(database) {
			all = append(all, s.fold(database))
		}
	}
	if len(all) == len(given) {
		return all, nil
	}
	selected, err := s.server.List(ctx, s.selects)
	for _, t := range selected {
		all = append(all, t.Database)
	}
	return slices.Compact(all), err
}
