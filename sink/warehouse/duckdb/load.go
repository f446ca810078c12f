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

	"github.com/tailrace-cdc/tailrace/sink/stage"
)

// stagedColumns are the columns of the plan's relations, plus batch and weight. A row's weight is about the memory that
// the row takes in a MERGE.
const stagedColumns = `(batch BIGINT, seq BIGINT, lineage VARCHAR, version BIGINT, commit_lsn BIGINT, xid BIGINT, micros VARCHAR, lsn BIGINT,
  op VARCHAR, vals VARCHAR[], absent VARCHAR, weight BIGINT)`

// insertFile inserts the rows of one data file. An absent value adds a fixed weight, since its size is unknown but large.
const insertFile = `
INSERT INTO %s
SELECT %d, n, t, d, c, x, w, l, o, v, a, 64 + 16 * len(v) + coalesce(strlen(array_to_string(v, '')), 0) + 8192 * coalesce(length(replace(a, '0', '')), 0)
FROM read_json(%s, format = 'newline_delimited', compression = 'gzip', hive_partitioning = false, maximum_object_size = %d,
  columns = {n: 'BIGINT', t: 'VARCHAR', d: 'BIGINT', c: 'BIGINT', x: 'BIGINT', w: 'VARCHAR', l: 'BIGINT', o: 'VARCHAR', v: 'VARCHAR[]', a: 'VARCHAR'})`

var globCharacter = regexp.MustCompile(`[*?\[]`)

// load adds the rows of the batches' data files to a table.
func (w *Warehouse) load(ctx context.Context, tx *sql.Tx, into string, group []stage.Manifest) error {
	for _, m := range group {
		paths := w.log.Paths(m)
		for i, file := range m.Files {
			switch rows, err := w.loadFile(ctx, tx, into, m.Batch, paths[i], file.LongestRow); {
			case err != nil:
				return fmt.Errorf("load %s: %w", file.Name, err)
			case rows != file.Rows:
				return miscounted(m.Batch)
			}
		}
	}
	return nil
}

func (w *Warehouse) loadFile(ctx context.Context, tx *sql.Tx, into string, batch int64, staged string, longestRow int) (rows int64, err error) {
	defer os.RemoveAll(w.scratch) // The downloaded file may hold a column that is excluded later.
	pattern, err := w.download(ctx, staged, ".json.gz")
	if err != nil {
		return 0, err
	}
	result, err := tx.ExecContext(ctx, fmt.Sprintf(insertFile, into, batch, pattern, longestRow+1<<20))
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// download copies a staged file to the scratch folder, so that DuckDB needs no access to the staging area. It returns
// the constant by which DuckDB finds the copy.
func (w *Warehouse) download(ctx context.Context, staged, extension string) (pattern string, err error) {
	content, err := w.log.OpenPath(ctx, staged)
	if err != nil {
		return "", err
	}
	defer content.Close()
	if err := os.MkdirAll(w.scratch, 0o700); err != nil {
		return "", err
	}
	// No name is used twice, since DuckDB can take what it remembers of a path for the content of a later file.
	w.downloads++
	local := filepath.Join(w.scratch, fmt.Sprint(w.downloads)+extension)
	return w.session.Literal(globCharacter.ReplaceAllString(local, "[$0]")), linkOrCopy(content, local)
}

// linkOrCopy makes a file with some content. A staged file is never changed in place, so a link is as good as a copy.
func linkOrCopy(content io.Reader, path string) error {
	if staged, isFile := content.(*os.File); isFile && os.Link(staged.Name(), path) == nil {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600) // A file that is there may be a link.
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}
