package mysql

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// A mirror may be created long before it first runs, and it never reads the binlog of the DDL in between.
// So the command notes the tables in which a column shares a name with an excluded one. Any other may be a copy.

type resolvedExclusions struct {
	Excluded  []string   `json:"excluded"`
	SameNamed []ddl.Name `json:"namesakes"`
	// damaged is set if it could not be read, so that any table may be a copy.
	damaged bool
}

// ResolveExclusions returns the value for Config.Resolved. The first one holds for good.
func (s *Source) ResolveExclusions(ctx context.Context) (json.RawMessage, error) {
	if len(s.cfg.ExcludeColumns) == 0 {
		return nil, nil
	} else if s.cfg.Resolved != nil {
		return s.cfg.Resolved, nil
	}
	found, err := s.readCatalog(ctx, false)
	if err != nil {
		return nil, err
	}
	r := resolvedExclusions{Excluded: s.cfg.ExcludeColumns}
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

// readResolved returns nil if no command has resolved the exclusions.
func (s *Source) readResolved() *resolvedExclusions {
	if s.cfg.Resolved == nil {
		return nil
	}
	r := new(resolvedExclusions)
	r.damaged = json.Unmarshal(s.cfg.Resolved, r) != nil
	return r
}

// mayBeCopy reports whether a table of the first snapshot has got a column of an excluded one's name since the mirror was created. Its definition may be nil.
func (r *resolvedExclusions) mayBeCopy(table ddl.Name, definition *ddl.Table) bool {
	switch {
	case r == nil:
		return false
	case r.damaged || definition == nil:
		return true
	}
	return !slices.Contains(r.SameNamed, table) && slices.ContainsFunc(definition.Columns, func(c ddl.Column) bool { return r.hasColumnName(c.Name) })
}
