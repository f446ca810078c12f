package duckdb

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/sqlgen"
	"github.com/tailrace-cdc/tailrace/sink/stage"
	"github.com/tailrace-cdc/tailrace/sink/warehouse"
)

// inSnapshot selects the staged rows that belong to a snapshot: the truncation that begins it, and in format 1 its rows.
const inSnapshot = "op = 'r' OR (op = 't' AND lineage LIKE '%.' || version)"

// applySnapshots makes each table that a migration gives a loading table equal to its snapshot. Only the changes then
// remain among the loaded rows.
func (w *Warehouse) applySnapshots(ctx context.Context, tx *sql.Tx, m warehouse.Migration, batch stage.Manifest) error {
	var lineages []string
	for _, l := range w.session.SnapshotLoads(m) {
		if err := w.applySnapshot(ctx, tx, l, batch); err != nil {
			return err
		}
		lineages = append(lineages, w.session.Literal(l.Table.Lineage))
	}
	if lineages == nil {
		return nil
	}
	return run(ctx, tx, "DELETE FROM temp.main.loaded WHERE ("+inSnapshot+") AND lineage IN ("+strings.Join(lineages, ", ")+")")
}

// applySnapshot runs a table's steps on its snapshot. The loading table is a view of the downloaded files.
func (w *Warehouse) applySnapshot(ctx context.Context, tx *sql.Tx, l warehouse.SnapshotLoad, batch stage.Manifest) error {
	defer os.RemoveAll(w.scratch) // The files may hold a column that is excluded later.
	files, counts := l.Contents(batch.Contents)
	var queries, patterns []string
	var inFiles int64
	for _, file := range files {
		pattern, err := w.download(ctx, w.log.SnapshotPath(file), ".parquet")
		if err != nil {
			return fmt.Errorf("load %s: %w", file.Name, err)
		}
		patterns, inFiles = append(patterns, pattern), inFiles+file.Rows
	}
	list := "[" + strings.Join(patterns, ", ") + "]"
	if files != nil {
		read := "read_parquet(" + list + ", union_by_name = true, hive_partitioning = false)"
		var rows int64
		if err := tx.QueryRowContext(ctx, "SELECT count(*) FROM "+read).Scan(&rows); err != nil {
			return fmt.Errorf("load the snapshot of %s: %w", l.Source(), err)
		} else if rows != inFiles {
			return miscounted(batch.Batch)
		}
		columns := sqlgen.Each(l.FileColumns(), ", ", "NULL AS {name}", func(c warehouse.Column) []string { return []string{"name", c.Name} })
		queries = append(queries, l.FileRows("(FROM "+read+" UNION ALL BY NAME SELECT "+columns+" WHERE false)"))
	}
	if files == nil || inFiles < counts.Copied {
		queries = append(queries, l.StagedRows("temp.main.loaded"))
	}
	view := l.Name().In(w.session)
	statements := []string{
		"CREATE TEMP VIEW " + view + " AS " + strings.Join(queries, " UNION ALL "), "CREATE OR REPLACE TEMP VIEW due AS FROM temp.main.loaded",
	}
	for _, step := range w.session.Steps(l.Table) {
		if step.Runs(warehouse.SnapshotIn(counts)) {
			statements = append(statements, step.SQL)
		}
	}
	statements = append(statements, "DROP VIEW "+view)
	switch anyOrder, err := suitsAnyOrder(ctx, tx, list, inFiles); {
	case err != nil:
		return err
	case anyOrder:
		return w.runInAnyOrder(ctx, tx, statements)
	default:
		return run(ctx, tx, statements...)
	}
}

func miscounted(batch int64) error {
	return fmt.Errorf("%w: the files of batch %d do not hold the rows that its manifest counts", envelope.ErrNeedsSnapshot, batch)
}
