package warehouse

import (
	"context"
	"database/sql"
	"slices"
	"strconv"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// SizeColumns are the columns of the table that Measure fills: a change's sequence number, a column's ID, and the size
// of the stored value in bytes.
const SizeColumns = "(seq BIGINT, id BIGINT, size BIGINT)"

// measureChunk is about as many changes as DuckDB merges at once. A merge reads a row's values only once, so only the
// row's first change in a chunk is measured.
const measureChunk = 4096

var sizeFunctions = map[envelope.Kind]string{envelope.Text: "strlen", envelope.JSON: "strlen", envelope.Bytes: "octet_length"}

// Measure finds the stored values that are absent from a relation of staged rows, and adds their sizes to the table
// sizes. It returns the IDs of the columns that have to be deduplicated before those rows are applied. Only DuckDB uses
// it.
func (p Plan) Measure(ctx context.Context, tx *sql.Tx, t *Table, relation, sizes string) ([]int, error) {
	s := newSQLBuilder(p, t, relation)
	if s.large == nil {
		return nil, nil
	}
	absent, err := queryIDs(ctx, tx, s.fill("SELECT DISTINCT {absentIDs} FROM (SELECT DISTINCT absent FROM {own})", "absentIDs", absentIDs))
	var ids, stored, candidates []string
	for _, c := range t.Columns {
		if size := sizeFunctions[c.Type.Kind]; size != "" && slices.Contains(absent, c.ID) {
			ids = append(ids, strconv.Itoa(c.ID))
			stored = append(stored, size+"(mirror."+p.Quote(c.Name)+")")
			if t.Built.Changes > 0 && !c.Deduplicated {
				candidates = append(candidates, strconv.Itoa(c.ID))
			}
		}
	}
	if ids == nil {
		return nil, err
	}
	measure := s.fill(`
INSERT INTO {sizes}
SELECT seq, unnest([{ids}]), unnest([{stored}]) FROM {table} AS mirror JOIN (
  SELECT MIN(seq) AS seq, {key} FROM (SELECT seq, ROW_NUMBER() OVER (ORDER BY seq) // {stretch} AS stretch, {keyValues} FROM {rows}) GROUP BY stretch, {key}
) AS outcome ON {sameKey}`, "sizes", sizes, "ids", strings.Join(ids, ", "), "stored", strings.Join(stored, ", "),
		"stretch", strconv.Itoa(measureChunk), "keyValues", each(s.key, ", ", "{value} AS {c}"),
		"rows", s.streamedRows(), "sameKey", s.sameKey())
	if _, err := tx.ExecContext(ctx, measure); err != nil {
		return nil, StatementFailed(measure, err)
	}
	if candidates == nil {
		return nil, nil
	}
	return queryIDs(ctx, tx, s.fill(`
SELECT DISTINCT id FROM (SELECT seq, vals, unnest([{ids}]) AS id FROM {own}) LEFT JOIN {sizes} USING (seq, id)
WHERE greatest(size, strlen(vals[id])) >= {oversized}`, "ids", strings.Join(candidates, ", "), "sizes", sizes, "oversized", strconv.Itoa(deduplicateBytes)))
}

func queryIDs(ctx context.Context, tx *sql.Tx, query string) (ids []int, err error) {
	rows, err := tx.QueryContext(ctx, query)
	if err != nil {
		return nil, StatementFailed(query, err)
	}
	defer rows.Close()
	for rows.Next() {
		var id int
		if err := rows.Scan(&id); err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, rows.Err()
}
