package mysql

import (
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// namesTable reports whether a name that the user has given means a table.
func (s *Source) namesTable(given string, name ddl.Name) bool {
	if s.server.Session("").FoldsNames {
		given = strings.ToLower(given)
	}
	return given == name.String() || (given == name.Table && s.fold(s.server.Database) == name.Database)
}

func (s *Source) fold(database string) string {
	return s.server.Session("").Fold(ddl.Name{Database: database}).Database
}

// listing returns the name in Tables that means a table, or "".
func (s *Source) listing(name ddl.Name) string {
	if i := slices.IndexFunc(s.cfg.Tables, func(given string) bool { return s.namesTable(given, name) }); i >= 0 {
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
// them.
func (s *Source) selects(name ddl.Name) bool {
	return ((s.selectsDatabaseOf(name) && !name.IsScratch()) || s.listing(name) != "") && !s.excludes(name)
}

// selectsDatabaseOf reports whether a table's whole database is selected.
func (s *Source) selectsDatabaseOf(name ddl.Name) bool {
	whole := s.cfg.Schemas
	if len(whole)+len(s.cfg.Tables) == 0 {
		whole = []string{s.server.Database}
	}
	return slices.ContainsFunc(whole, func(given string) bool { return s.fold(given) == name.Database })
}

// databases returns the databases that may hold a selected table.
func (s *Source) databases() (all []string) {
	for _, given := range s.cfg.Tables {
		if database, _, qualified := strings.Cut(given, "."); qualified {
			all = append(all, s.fold(database))
		} else {
			all = append(all, s.fold(s.server.Database))
		}
	}
	for _, given := range s.cfg.Schemas {
		all = append(all, s.fold(given))
	}
	if all == nil {
		return []string{s.fold(s.server.Database)}
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}
