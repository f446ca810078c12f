package duckdb

import (
	"context"
	"database/sql"
	"path/filepath"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/ui/resultset"
	"github.com/tailrace-cdc/tailrace/sink/warehouse"
)

// Scratch is a database that holds no mirror, for views of files.
type Scratch struct {
	db     *sql.DB
	memory *memoryLimit
}

// OpenScratch creates a Scratch database in an empty folder. DuckDB also spills to that folder when memory runs short.
func OpenScratch(ctx context.Context, dir string) (*Scratch, error) {
	memory, err := newMemoryLimit(ctx)
	if err != nil {
		return nil, err
	}
	db, err := openFile(ctx, Config{Path: filepath.Join(dir, "_tailrace.duckdb")}, "read_write")
	return &Scratch{db, memory}, err
}

// Run runs statements.
func (s *Scratch) Run(ctx context.Context, statements ...string) error {
	return warehouse.Session{DB: s.db}.Run(ctx, statements...)
}

// Query runs one statement that only reads.
func (s *Scratch) Query(ctx context.Context, query string, to resultset.Writer) error {
	return runQuery(ctx, s, query, to)
}

// QueryContext runs a query, and retries with more memory if DuckDB runs out. That is safe because DuckDB computes a
// whole result before it returns any row.
func (s *Scratch) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	for {
		rows, err := s.db.QueryContext(ctx, query, args...)
		if err == nil || !outOfMemory.MatchString(err.Error()) {
			return rows, err
		}
		if !s.memory.double() {
			return nil, check.Errorf("DuckDB needs more than %s for this, which is half of this machine's memory",
				formatMemory(s.memory.bytes())).
				WithFix("read fewer rows or columns, or use a larger machine")
		}
		if err := s.Run(ctx, s.memory.statement()); err != nil {
			return nil, err
		}
	}
}

// Close closes the database, and leaves the folder as it is.
func (s *Scratch) Close() error { return s.db.Close() }

// Dialect returns DuckDB's SQL dialect.
func Dialect() warehouse.Dialect { return dialect{} }
