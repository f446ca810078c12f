package duckdb

import (
	"cmp"
	"context"
	"database/sql"

	"github.com/tailrace-cdc/tailrace/sink/warehouse"
)

// To insert rows in order on several threads, DuckDB copies them once more. In any order, each thread fills and
// compresses row groups of its own. The threads take the files' row groups in turn, so rows that were read near each
// other stay near.

const (
	// rowGroupRows is the size of a row group in DuckDB's tables.
	rowGroupRows = 122_880
	// minThreadRows is the least that each thread has to insert. A thread's last row group is partly filled, and a
	// checkpoint rewrites two such row groups, with all between them, unless at least three full ones lie between.
	minThreadRows = 4 * rowGroupRows
)

// suitsAnyOrder reports whether the rows of some Parquet files are quicker to insert in any order. Each thread has to
// get minThreadRows, and one row group for each thread has to fit in an eighth of the memory limit. Wider rows
// take more memory in any order than in order.
func suitsAnyOrder(ctx context.Context, tx *sql.Tx, files string, rows int64) (bool, error) {
	if rows < minThreadRows {
		return false, nil
	}
	// In memory, a value takes 8 bytes or so even if it takes next to none in the file.
	query := `SELECT current_setting('threads'), parse_formatted_bytes(current_setting('memory_limit')),
  sum(total_uncompressed_size + 8 * num_values)::BIGINT FROM parquet_metadata(` + files + ")"
	var threads, limit, bytes int64
	if err := tx.QueryRowContext(ctx, query).Scan(&threads, &limit, &bytes); err != nil {
		return false, warehouse.StatementFailed(query, err)
	}
	return rows >= threads*minThreadRows && threads*rowGroupRows*(bytes/rows) <= limit/8, nil
}

// runInAnyOrder runs statements whose rows may be stored in any order, and has each thread write a row group as soon as
// that is full. It changes the settings outside the transaction, which takes no statement after a failure.
func (w *Warehouse) runInAnyOrder(ctx context.Context, tx *sql.Tx, statements []string) error {
	err := w.session.Run(ctx, "SET GLOBAL preserve_insertion_order = false", "SET GLOBAL write_buffer_row_group_count = 1")
	if err == nil {
		err = run(ctx, tx, statements...)
	}
	return cmp.Or(err, w.session.Run(context.WithoutCancel(ctx), "RESET GLOBAL preserve_insertion_order", "RESET GLOBAL write_buffer_row_group_count"))
}
