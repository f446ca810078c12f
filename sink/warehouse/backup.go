package warehouse

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/ui/resultset"
)

// partRunes is the length of each part of a stored definition. It keeps the part's statement within the limit of
// Inserts.
const partRunes = 32 << 10

// BackUpDefinition stores a copy of the mirror's definition, so that the definition outlives the staging area. It
// deletes the earlier copy only after every part of the new copy is stored.
func (s Session) BackUpDefinition(ctx context.Context, definition string) error {
	table := s.Own("definition")
	var generation int64
	if err := s.DB.QueryRowContext(ctx, "SELECT COALESCE(MAX(generation), 0) + 1 FROM "+table).Scan(&generation); err != nil {
		return fmt.Errorf("read the mirror's definition in the target: %w", err)
	}
	parts := slices.Collect(slices.Chunk([]rune(definition), partRunes))
	rows := make([]string, len(parts))
	for i, part := range parts {
		rows[i] = fmt.Sprintf("%d, %d, %d, %s", generation, i, len(parts), s.Literal(string(part)))
	}
	return s.Run(ctx, append(Inserts(table, rows), fmt.Sprintf("DELETE FROM %s WHERE generation < %d", table, generation))...)
}

// Binding is what a warehouse knows of the mirror that fills it. The zero Binding means that there is no such mirror.
type Binding struct {
	MirrorRef
	// LogID is the ID of the log whose batches the warehouse counts.
	LogID string
	// Filled is set once the mirror has created a table.
	Filled bool
	// Definition is the last definition that BackUpDefinition stored, or is empty.
	Definition string
}

// Binding reads the Binding of the Reader's mirror.
func (r Reader) Binding(ctx context.Context) (b Binding, err error) {
	has := map[string]bool{}
	err = r.Query(ctx, "SELECT DISTINCT UPPER(table_name) AS name FROM information_schema.columns WHERE table_catalog = CURRENT_DATABASE() "+
		"AND UPPER(table_schema) = "+r.Literal(strings.ToUpper(r.OwnSchema())), resultset.Each(func(row []*string) error {
		has[*row[0]] = true
		return nil
	}))
	if err == nil && has["STATE"] {
		err = r.Query(ctx, "SELECT mirror_name, stage_url, mirror_id, CAST(generation AS VARCHAR) AS generation FROM "+r.Own("state")+" WHERE mirror_id IS NOT NULL",
			resultset.Each(func(row []*string) error {
				b = Binding{MirrorRef: MirrorRef{*row[0], *row[1]}, LogID: *row[2], Filled: *row[3] != "0"}
				return nil
			}))
	}
	if err == nil && has["DEFINITION"] {
		b.Definition, err = r.definition(ctx)
	}
	if err != nil {
		return Binding{}, fmt.Errorf("read the mirror's state in the target: %w", err)
	}
	return b, nil
}

// definition returns the latest backup of the definition that has all its parts.
func (r Reader) definition(ctx context.Context) (whole string, err error) {
	var parts []string
	err = r.Query(ctx, "SELECT CAST(part AS VARCHAR) AS part_text, CAST(parts AS VARCHAR) AS parts_text, content FROM "+r.Own("definition")+" ORDER BY generation, part",
		resultset.Each(func(row []*string) error {
			if *row[0] == "0" {
				parts = nil
			}
			parts = append(parts, *row[2])
			if strconv.Itoa(len(parts)) == *row[1] {
				whole = strings.Join(parts, "")
			}
			return nil
		}))
	return whole, err
}
