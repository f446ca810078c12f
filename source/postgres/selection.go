package postgres

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/pattern"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// A tableSelection holds the names in the options that apply to a table. They go on applying after a rename, for as
// long as the options have them.
type tableSelection struct {
	// Selector is the constant everything, or a name in Tables or Schemas with tablePrefix or schemaPrefix before it.
	Selector string     `json:"selector"`
	Excluded exclusions `json:"excluded,omitempty"`
	// Descendants holds the exclusions of each table that is, or has been, a descendant of the table. Only the first
	// release wrote it; the exclusionState covers the same.
	Descendants map[uint32]exclusions `json:"heirs,omitempty"`
}

const (
	everything   = "*"
	tablePrefix  = "table "
	schemaPrefix = "schema "
)

func (t *table) selection() tableSelection {
	return tableSelection{Selector: t.selector, Excluded: t.excluded}
}

// selectedByName reports whether Tables spells out the table's name, though perhaps not its schema's.
func (t *table) selectedByName() bool {
	name, inTables := strings.CutPrefix(t.selector, tablePrefix)
	_, last := cutLastPart(name)
	return inTables && !last.IsWild()
}

// isUnconfigured reports whether the options no longer select a table, whatever has become of it in the database.
func (s *Source) isUnconfigured(l *lineage) bool {
	index := map[string][]*lineage{}
	for _, name := range tableSpellings(l.entry.Schema, l.entry.Name) {
		index[name] = []*lineage{l}
	}
	if slices.ContainsFunc(s.cfg.ExcludeTables, func(name string) bool {
		return named(index, name) != nil || (pattern.IsWild(name) && pattern.Match(name, l.entry.Schema, l.entry.Name))
	}) {
		return true
	}
	if name, ok := strings.CutPrefix(l.meta.Selector, tablePrefix); ok {
		return !slices.Contains(s.cfg.Tables, name)
	}
	if pg.IsScratch(l.entry.Schema, l.entry.Name) {
		return true
	}
	if name, ok := strings.CutPrefix(l.meta.Selector, schemaPrefix); ok {
		return !slices.Contains(s.cfg.Schemas, name)
	}
	return len(s.cfg.Tables)+len(s.cfg.Schemas) > 0
}

// selection returns the selector of each selected table, and the names that select nothing.
func (s *Source) selection(all relations, pub publication) (selectors map[uint32]string, unmatched []error) {
	selectors = map[uint32]string{}
	imply := func(selector string, candidates []*relation) (found bool) {
		for _, r := range candidates {
			implied := r.SelectedWithSchema && r.Unsupported == ""
			if s.cfg.External {
				implied = pub.listing(all, r.OID).published()
			}
			if implied && !s.needsExplicitName(r) {
				selectors[r.OID], found = selector, true
			}
		}
		// Whoever takes a table out of their publication means to stop mirroring it.
		for oid, was := range s.selectors {
			if r := all.byOID[oid]; r != nil && r.SelectedWithSchema && was == selector && !s.cfg.External && !s.needsExplicitName(r) {
				selectors[oid], found = selector, true
			}
		}
		return found
	}
	if len(s.cfg.Tables)+len(s.cfg.Schemas) == 0 {
		imply(everything, all.order)
	}
	for _, name := range s.cfg.Schemas {
		if !imply(schemaPrefix+name, all.inSchemasNamed(name)) {
			unmatched = append(unmatched, check.Errorf("database %s has no schema %s with a table to mirror", s.server.Database, name).
				WithFix("check the name"))
		}
	}
	for _, name := range s.cfg.Tables {
		if pattern.IsWild(name) && !imply(tablePrefix+name, all.tablesNamed(name)) {
			unmatched = append(unmatched, s.errNoMatch(name))
		}
	}
	for _, name := range slices.DeleteFunc(slices.Clone(s.cfg.Tables), pattern.IsWild) {
		r, err := all.find(name, s.server.Database)
		for oid, was := range s.selectors {
			if r == nil && was == tablePrefix+name {
				r = all.byOID[oid]
			}
		}
		if r == nil {
			unmatched = append(unmatched, err)
			continue
		}
		selectors[r.OID] = tablePrefix + name
	}
	for _, name := range s.cfg.ExcludeTables {
		for _, r := range all.tablesNamed(name) {
			delete(selectors, r.OID)
		}
	}
	return selectors, unmatched
}

// needsExplicitName reports whether a table is selected only if Tables names it.
func (s *Source) needsExplicitName(r *relation) bool {
	record := s.exclusions.Tables[r.OID]
	return pg.IsScratch(r.Schema, r.Name) || (record != nil && record.ExcludedBy != "" && r.Parent == 0)
}

// followExcludedTables keeps a table in ExcludeTables excluded after a rename, and its partitions after they are
// detached. A table that takes the name of a mirrored one replaces it, and is no longer excluded. followExcludedTables
// also forgets the tables that are gone, and reports whether the exclusionState has changed.
func (s *Source) followExcludedTables(ctx context.Context, all relations) (changed bool) {
	for _, g := range s.guards() {
		for oid := range g.Tables {
			if all.byOID[oid] == nil {
				delete(g.Tables, oid)
				changed = true
			}
		}
	}
	listed := map[uint32]string{}
	for _, name := range s.cfg.ExcludeTables {
		for _, r := range all.tablesNamed(name) {
			listed[r.OID] = name
		}
	}
	for _, r := range all.order {
		var was tableRecord
		if record := s.exclusions.Tables[r.OID]; record != nil {
			was = *record
		}
		by := listed[r.OID]
		for _, ancestor := range all.ancestors(r) {
			by = cmp.Or(by, listed[ancestor.OID])
		}
		renamed := was.Schema != r.Schema || was.Name != r.Name
		if by == "" && slices.Contains(s.cfg.ExcludeTables, was.ExcludedBy) && !s.mirroredNames[[2]string{r.Schema, r.Name}] {
			by = was.ExcludedBy
			if renamed {
				s.log.InfoContext(ctx, "an excluded table was renamed, and stays excluded", "table", r.String(), "excluded_as", by)
			}
		}
		if by != was.ExcludedBy || (by != "" && renamed) {
			s.exclusions.table(r).ExcludedBy = by
			changed = true
		}
	}
	return changed
}
