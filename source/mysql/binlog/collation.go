package binlog

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// Collations returns the collation of each CHAR and VARCHAR column of a table, by the column's name in lower case.
func (s *Server) Collations(ctx context.Context, table ddl.Name) (map[string]string, error) {
	rows, err := s.Query(ctx, "SHOW FULL COLUMNS FROM "+table.SQL())
	if err != nil {
		return nil, s.classifyTableError(table, err)
	}
	collations := map[string]string{}
	for _, row := range rows {
		if strings.HasPrefix(strings.TrimPrefix(row[1], "var"), "char") {
			collations[strings.ToLower(row[0])] = row[2]
		}
	}
	return collations, nil
}

// weighedAtOnce is the most texts in one query.
const weighedAtOnce = 250

// Weigh returns a weight for each text, such that two texts are equal under a collation if their weights are equal. It
// reads no table.
func (s *Server) Weigh(ctx context.Context, collation string, texts []string) (weights []string, err error) {
	charset, _, _ := strings.Cut(collation, "_")
	collated := func(text string) string {
		return fmt.Sprintf("CONVERT(%s USING %s) COLLATE %s", Literal(text), ddl.Quote(charset), ddl.Quote(collation))
	}
	weightOf := func(text string) string { return "HEX(WEIGHT_STRING(" + collated(text) + "))" }
	rows, err := s.Query(ctx, "SELECT "+collated("a")+" = "+collated("a ")+", "+weightOf(" "))
	if err != nil {
		return nil, fmt.Errorf("compare texts under the collation %s: %w", collation, err)
	}
	ignoresPadding, space := rows[0][0] == "1", rows[0][1]
	for some := range slices.Chunk(texts, weighedAtOnce) {
		selected := make([]string, len(some))
		for i, text := range some {
			if ignoresPadding {
				text = strings.TrimRight(text, " ")
			}
			selected[i] = weightOf(text) + " AS w"
		}
		if rows, err = s.Query(ctx, "SELECT "+strings.Join(selected, ", ")); err != nil {
			return nil, fmt.Errorf("compare texts under the collation %s: %w", collation, err)
		}
		weights = append(weights, rows[0]...)
	}
	for i := range weights { // Other characters, such as a no-break space, may weigh the same as a space.
		for ignoresPadding && space != "" && strings.HasSuffix(weights[i], space) {
			weights[i] = strings.TrimSuffix(weights[i], space)
		}
	}
	return weights, nil
}
