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
	if len(s.guardedNames())+len(s.cfg.ExcludeTables) == 0 {
		return nil, nil
	}
	if s.identity, err = s.Identity(ctx); err != nil {
		return nil, err
	}
	if _, _, err := s.begin(ctx, envelope.Checkpoint{}); err != nil {
		return nil, err
	}
	return s.encodeGuards(), nil
}

// restoreResolved adds the exclusions in SourceOptions.Resolved that no checkpoint has yet.
func (g *guard) restoreResolved() error {
	resolved := newExclusionState()
	if g.source.cfg.Resolved == nil {
		return nil
	} else if err := resolved.decode(g.source.cfg.Resolved, g.kind); err != nil {
		return fmt.Errorf("read the exclusions in the mirror's definition: %w", err)
	}
	maps.DeleteFunc(resolved.Aliases, func(cause string, _ *aliases) bool {
		return g.Aliases[cause] != nil || !g.gives(cause)
	})
	for cause, known := range resolved.Aliases {
		g.addAliases(cause, *known)
	}
	if resolved.Source != g.source.identity {
		return nil
	}
	// A column that has been added since the command is as new as one that is added after the first run.
	if g.source.firstSelection {
		g.Tables, g.resolved = resolved.Tables, slices.Collect(maps.Keys(resolved.Aliases))
		return nil
	}
	for oid, t := range resolved.Tables {
		if g.Tables[oid] == nil {
			g.table(&relation{OID: oid, Schema: t.Schema, Name: t.Name})
		}
		record := g.Tables[oid]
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
