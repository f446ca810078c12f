package duckdb

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/tailrace-cdc/tailrace/sink/stage"
	"github.com/tailrace-cdc/tailrace/sink/warehouse"
)

const (
	// sliceWeight is roughly the bytes of the rows that one MERGE takes.
	sliceWeight = 32 << 20
	// A slice of up to lightWeight is not worth a second thread.
	lightWeight = 1 << 20
)

// A slice is a range of one table's changes, or the start of a snapshot whose rows come as changes.
type slice struct {
	lineage     string
	first, last int64
	snapshot    bool
	activity    warehouse.Activity
	weight      int64
}

// slicesQuery divides the loaded rows into slices. A slice ends between changes, so the two rows of a key change stay
// together.
var slicesQuery = fmt.Sprintf(`
WITH marked AS (
  SELECT lineage, seq, weight + coalesce(size, 0) AS weight, CASE
    WHEN %s THEN %d WHEN op = 't' THEN %d
    WHEN op = 'c' THEN %d WHEN absent IS NULL THEN %d ELSE %d END AS activity
  FROM temp.main.loaded LEFT JOIN (SELECT seq, sum(size) AS size FROM temp.main.sizes GROUP BY seq) USING (seq)
)
SELECT lineage, min(seq), max(seq), true, bit_or(activity), sum(weight)::BIGINT, -1 AS place FROM marked WHERE activity = %[2]d GROUP BY lineage
UNION ALL
SELECT lineage, min(seq), max(seq), false, bit_or(activity), sum(weight)::BIGINT, place FROM (
  SELECT *, (sum(weight) OVER (PARTITION BY lineage ORDER BY seq // 2) // %[7]d)::BIGINT AS place FROM marked WHERE activity > %[2]d
) GROUP BY lineage, place
ORDER BY lineage, place`,
	inSnapshot, warehouse.Begun, warehouse.Truncates, warehouse.Inserted, warehouse.Changed, warehouse.Changed|warehouse.Partial, sliceWeight)

// runSteps runs each table's steps on one slice after another. That keeps a transaction of any size within the memory
// limit, which a single MERGE would not. Applying consecutive slices in order gives the same result as applying them
// all at once.
func (w *Warehouse) runSteps(ctx context.Context, tx *sql.Tx, tables map[string]*warehouse.Table, group []stage.Manifest, sweeping bool) error {
	slices, err := readSlices(ctx, tx)
	if err != nil {
		return err
	}
	sliceCounts, overlapping := map[string]int{}, overlappingSnapshots(group)
	for i, s := range slices {
		if !s.snapshot {
			sliceCounts[s.lineage]++
		}
		if overlapping[s.lineage] && s.activity&warehouse.Inserted != 0 {
			slices[i].activity |= warehouse.Changed
		}
	}
	for lineage := range tables {
		if sweeping {
			slices = append(slices, slice{lineage: lineage, activity: warehouse.Sweep})
		}
	}
	for _, s := range slices {
		if t := tables[s.lineage]; t != nil { // The steps of all tables would take too much memory to keep.
			if err := run(ctx, tx, s.statements(w.session.Steps(t), sliceCounts[s.lineage] > 1)...); err != nil {
				return err
			}
		}
	}
	return nil
}

// overlappingSnapshots returns the lineages whose snapshot may have read a row that is inserted too, as a resumed one
// does. The staging area counts such an insert as a change, since it has to be merged.
func overlappingSnapshots(group []stage.Manifest) map[string]bool {
	lineages := map[string]bool{}
	for _, m := range group {
		for _, a := range m.Tables {
			if a.Copied > 0 && a.Changed > 0 {
				lineages[a.Lineage] = true
			}
		}
	}
	return lineages
}

// statements returns those of a table's steps that the slice needs. A table that has several slices is rewritten.
func (s slice) statements(steps []warehouse.Step, rewriting bool) (statements []string) {
	if s.activity != warehouse.Sweep {
		statements = []string{fmt.Sprintf("CREATE OR REPLACE TEMP VIEW due AS FROM temp.main.loaded WHERE seq BETWEEN %d AND %d", s.first, s.last)}
	}
	for _, step := range steps {
		if !step.Runs(s.activity) {
			continue
		}
		if rewriting {
			step.SQL = cmp.Or(step.Rewrite, step.SQL)
		}
		// A parallel INSERT holds a second set of buffers until the commit. DuckDB runs one that returns rows on one thread.
		if s.weight <= lightWeight && !s.snapshot && strings.HasPrefix(step.SQL, "INSERT") {
			step.SQL += "\nRETURNING NULL"
		}
		statements = append(statements, step.SQL)
	}
	return statements
}

func readSlices(ctx context.Context, tx *sql.Tx) (slices []slice, err error) {
	rows, err := tx.QueryContext(ctx, slicesQuery)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var s slice
		if err := rows.Scan(&s.lineage, &s.first, &s.last, &s.snapshot, &s.activity, &s.weight, new(int64)); err != nil {
			return nil, err
		}
		slices = append(slices, s)
	}
	return slices, rows.Err()
}
