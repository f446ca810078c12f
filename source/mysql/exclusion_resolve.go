package mysql

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// A mirror may be created long before it first runs, and it never reads the binlog of the DDL in between. So the
// command that creates it notes the tables in which a column shares a name with an excluded one. Any other table with
// such a column may be a copy of the excluded column's table.

// resolvedExclusions is that note, as SourceOptions.Resolved holds it.
type resolvedExclusions struct {
	Excluded  []string   `json:"excluded"`
	SameNamed []ddl.Name `json:"namesakes"`
	// damaged is set if the note could not be read, so that any table may be a copy.
	damaged bool
}

// ResolveExclusions returns the value for SourceOptions.Resolved. Once there is a value, it never changes.
func (s *Source) ResolveExclusions(ctx context.Context) (json.RawMessage, error) {
	if len(s.guarded) == 0 {
		return nil, nil
	} else if s.cfg.Resolved != nil {
		return s.cfg.Resolved, nil
	}
	found, err := s.readCatalog(ctx, false)
	if err != nil {
		return nil, err
	}
	r := resolvedExclusions{Excluded: slices.Clone(s.guarded)}
	for _, a := range s.aliases { // These are the names that the patterns have matched.
		r.Excluded = append(r.Excluded, "*."+a.Name)
	}
	for _, t := range found.tables {
		if slices.ContainsFunc(t.Columns, func(c envelope.Column) bool { return r.hasColumnName(c.Name) }) {
			r.SameNamed = append(r.SameNamed, nameOf(t))
		}
	}
	return json.Marshal(r)
}

func (r *resolvedExclusions) hasColumnName(column string) bool {
	return slices.ContainsFunc(r.Excluded, func(given string) bool { return endsInColumn(given, column) })
}

// readResolved decodes SourceOptions.Resolved. It returns nil if no command has resolved the exclusions.
func (s *Source) readResolved() *resolvedExclusions {
	if s.cfg.Resolved == nil {
		return nil
	}
	r := new(resolvedExclusions)
	r.damaged = json.Unmarshal(s.cfg.Resolved, r) != nil
	return r
}

// mayBeCopy reports whether a table of the initial snapshot has gained a column with an excluded column's name since
// the mirror was created. The definition may be nil.
func (r *resolvedExclusions) mayBeCopy(table ddl.Name, definition *ddl.Table) bool {
	switch {
	case r == nil:
		return false
	case r.damaged || definition == nil:
		return true
	}
	return !slices.Contains(r.SameNamed, table) && slices.ContainsFunc(definition.Columns, func(c ddl.Column) bool {
		return r.hasColumnName(c.Name)
	})
}
