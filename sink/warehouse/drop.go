package warehouse

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// DropTables drops each table that the mirror created, with its $live and $changes, and then runs the given statements.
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
	if err == nil {
		err = s.leaveUnions(ctx, mirrored, nil)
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
