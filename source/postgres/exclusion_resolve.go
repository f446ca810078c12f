package postgres

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// A command may accept an exclusion long before the mirror next runs, and DDL can come between the two. So the command
// notes which columns and tables the names meant, and the run starts from that note.

// ResolveExclusions returns what the exclusions in the options mean now, as the value for SourceOptions.Resolved. It
// changes nothing in the database.
func (s *Source) ResolveExclusions(ctx context.Context) (_ json.RawMessage, err error) {
	if len(s.cfg.ExcludeColumns)+len(s.cfg.ExcludeTables) == 0 {
		return nil, nil
	}
	if s.identity, err = s.Identity(ctx); err != nil {
		return nil, err
	}
	if _, _, err := s.begin(ctx, envelope.Checkpoint{}); err != nil {
		return nil, err
	}
	return s.exclusions.encode(), nil
}

// restoreResolved adds the exclusions in SourceOptions.Resolved that no checkpoint has yet.
func (s *Source) restoreResolved() error {
	resolved := newExclusionState()
	if s.cfg.Resolved == nil {
		return nil
	} else if err := json.Unmarshal(s.cfg.Resolved, resolved); err != nil {
		return fmt.Errorf("read the exclusions in the mirror's definition: %w", err)
	}
	maps.DeleteFunc(resolved.Aliases, func(cause string, _ *aliases) bool {
		return s.exclusions.Aliases[cause] != nil || !slices.Contains(s.cfg.ExcludeColumns, cause)
	})
	for cause, known := range resolved.Aliases {
		s.exclusions.addAliases(cause, *known)
	}
	if resolved.Source != s.identity {
		return nil
	}
	// A column that has been added since the command is as new as one that is added after the first run.
	if s.firstSelection {
		s.exclusions.Tables, s.resolvedNames = resolved.Tables, slices.Collect(maps.Keys(resolved.Aliases))
		return nil
	}
	for oid, t := range resolved.Tables {
		if s.exclusions.Tables[oid] == nil {
			s.exclusions.table(&relation{OID: oid, Schema: t.Schema, Name: t.Name})
		}
		record := s.exclusions.Tables[oid]
		if record.ExcludedBy == "" && record.Schema == t.Schema && record.Name == t.Name {
			record.ExcludedBy = t.ExcludedBy
		}
		for num, c := range t.Columns {
			if c.direct() && resolved.Aliases[c.Cause] != nil && !record.Columns[num].direct() {
				record.Columns[num] = c
			}
		}
	}
	return nil
}
