package warehouse

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/ui/resultset"
)

// Reader reads a warehouse from outside the process that fills it.
type Reader struct {
	Plan
	Query func(ctx context.Context, query string, to resultset.Writer) error
	Close func()
}

// A MirrorRef names a mirror in a warehouse, and that mirror's staging area.
type MirrorRef struct{ Name, Stage string }

// Mirrors returns every mirror in the warehouse.
func (r Reader) Mirrors(ctx context.Context) (found []MirrorRef, err error) {
	var states []string
	err = r.Query(ctx, "SELECT table_schema FROM information_schema.columns WHERE table_catalog = CURRENT_DATABASE() "+
		"AND UPPER(table_name) = 'STATE' AND UPPER(column_name) = 'STAGE_URL' ORDER BY 1", resultset.Each(func(row []*string) error {
		if name, ours := strings.CutPrefix(strings.ToLower(*row[0]), ownPrefix); ours {
			r.Mirror = name
			states = append(states, "SELECT mirror_name, stage_url FROM "+r.Own("state")+" WHERE mirror_name IS NOT NULL")
		}
		return nil
	}))
	if err != nil || states == nil {
		return nil, err
	}
	err = r.Query(ctx, strings.Join(states, " UNION ALL ")+" ORDER BY 1", resultset.Each(func(row []*string) error {
		found = append(found, MirrorRef{*row[0], *row[1]})
		return nil
	}))
	return found, err
}

// Registry returns the mirror's tables, and the last batch that they reflect.
func (r Reader) Registry(ctx context.Context) (mirrored []*Table, applied int64, err error) {
	var f Inventory
	err = r.Query(ctx, fmt.Sprintf("SELECT CAST(state.applied AS VARCHAR) AS applied, owned.definition FROM %s AS state "+
		"LEFT JOIN %s AS owned ON owned.generation <= state.generation ORDER BY owned.slot, owned.generation", r.Own("state"), r.Own("owned")),
		resultset.Each(func(row []*string) (err error) {
			if applied, err = strconv.ParseInt(*row[0], 10, 64); err != nil || row[1] == nil {
				return err
			}
			return f.register(0, *row[1])
		}))
	if err != nil {
		return nil, 0, fmt.Errorf("read the mirror's state in the target: %w", err)
	}
	// A retired table comes last, since a later table may have its ID in the source.
	slices.SortStableFunc(f.tables, func(a, b *Table) int { return a.RetiredAt.Compare(b.RetiredAt) })
	return f.tables, applied, nil
}

// TableName returns the full, quoted name of a mirrored table.
func (p Plan) TableName(t *Table) string { return p.name(t, "").In(p) }

// DropTables drops each table that the mirror created, with its $live and $changes, and then runs some more statements.
// It returns a line for each table that it dropped, and may be run again.
func (s Session) DropTables(ctx context.Context, then ...string) (done []string, err error) {
	var exists int
	if err := s.DB.QueryRowContext(ctx, fmt.Sprintf("SELECT COUNT(*) FROM information_schema.tables WHERE table_catalog = CURRENT_DATABASE() "+
		"AND UPPER(table_schema) = %s AND UPPER(table_name) = 'OWNED'", s.Literal(strings.ToUpper(s.OwnSchema())))).Scan(&exists); err != nil {
		return nil, fmt.Errorf("list the target's tables: %w", err)
	}
	var found Inventory
	if exists > 0 {
		found, err = s.Inspect(ctx)
	}
	mirrored := found.tables
	if found.Unfinished != nil { // Some objects may have their next names already.
		mirrored = slices.Concat(mirrored, found.Unfinished.Changed)
	}
	for _, t := range mirrored {
		for _, o := range t.objects() {
			if err == nil && o.exists && found.has(t, o.suffix) {
				err = s.Run(ctx, "DROP "+o.kind+" IF EXISTS "+s.name(t, o.suffix).In(s))
			}
		}
		if line := "dropped the mirror of table " + t.source(); err == nil && t.created() && !slices.Contains(done, line) {
			done = append(done, line)
		}
	}
	if err != nil {
		return done, err
	}
	return done, s.Run(ctx, then...)
}
