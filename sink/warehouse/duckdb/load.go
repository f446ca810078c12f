package duckdb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/sink/stage"
)

// stagedColumns are the columns of the plan's relations, plus batch and weight. A row's weight is about the memory that
// the row takes in a MERGE.
const stagedColumns = `(batch BIGINT, seq BIGINT, lineage VARCHAR, version BIGINT, commit_lsn BIGINT, xid BIGINT, micros VARCHAR, lsn BIGINT,
  op VARCHAR, vals VARCHAR[], absent VARCHAR, weight BIGINT)`

// loadFile inserts the rows of one data file. An absent value adds a fixed weight, since its size is unknown but large.
const loadFile = `
INSERT INTO %s
SELECT %d, n, t, d, c, x, w, l, o, v, a, 64 + 16 * len(v) + coalesce(strlen(array_to_string(v, '')), 0) + 8192 * coalesce(length(replace(a, '0', '')), 0)
FROM read_json(%s, format = 'newline_delimited', compression = 'gzip', hive_partitioning = false, maximum_object_size = %d,
  columns = {n: 'BIGINT', t: 'VARCHAR', d: 'BIGINT', c: 'BIGINT', x: 'BIGINT', w: 'VARCHAR', l: 'BIGINT', o: 'VARCHAR', v: 'VARCHAR[]', a: 'VARCHAR'})`

var globCharacter = regexp.MustCompile(`[*?\[]`)

// load adds the rows of batches to a table.
func (w *Warehouse) load(ctx context.Context, tx *sql.Tx, into string, group []stage.Manifest) error {
	defer os.RemoveAll(w.scratch) // The downloaded file may hold a column that is excluded later.
	for _, m := range group {
		for _, file := range m.Files {
			path, err := w.download(ctx, file)
			if err != nil {
				return fmt.Errorf("load %s: %w", file.Name, err)
			}
			pattern := w.session.Literal(globCharacter.ReplaceAllString(path, "[$0]"))
			result, err := tx.ExecContext(ctx, fmt.Sprintf(loadFile, into, m.Batch, pattern, file.LongestRow+1<<20))
			if err != nil {
				return fmt.Errorf("load %s: %w", file.Name, err)
			}
			if rows, _ := result.RowsAffected(); rows != file.Rows {
				return fmt.Errorf("%w: the files of batch %d do not hold the rows that its manifest counts", envelope.ErrNeedsSnapshot, m.Batch)
			}
		}
	}
	return nil
}

// download copies a data file to the scratch folder, so that DuckDB needs no access to the staging area.
func (w *Warehouse) download(ctx context.Context, file stage.File) (string, error) {
	content, err := w.log.OpenFile(ctx, file)
	if err != nil {
		return "", err
	}
	defer content.Close()
	if err := os.MkdirAll(w.scratch, 0o700); err != nil {
		return "", err
	}
	local, err := os.Create(filepath.Join(w.scratch, "rows.json.gz"))
	if err != nil {
		return "", err
	}
	_, err = io.Copy(local, content)
	return local.Name(), errors.Join(err, local.Close())
}
