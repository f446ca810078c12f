package duckdb

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/ui/resultset"
	"github.com/tailrace-cdc/tailrace/sink/warehouse"
)

// Query runs one statement that only reads. If a mirror has the file open,
// that mirror runs it.
func Query(ctx context.Context, cfg Config, query string, to resultset.Writer) error {
	if _, err := os.Stat(cfg.Path); errors.Is(err, fs.ErrNotExist) {
		return check.Errorf("%s does not exist", cfg.Path).WithFix("check the target URL, or run the mirror first")
	}
	return whileLocked(ctx, func() error {
		if err := askMirror(ctx, cfg.Path, query, to); !errors.Is(err, errNoMirror) {
			return err
		}
		db, err := openFile(ctx, cfg, "read_only")
		if err != nil {
			return err
		}
		return errors.Join(runQuery(ctx, db, query, to), db.Close())
	})
}

// OpenReader returns a reader of a file. It fails with fs.ErrNotExist if the file does not exist.
func OpenReader(ctx context.Context, cfg Config) (warehouse.Reader, error) {
	r := warehouse.Reader{
		Plan:  warehouse.Plan{Dialect: dialect{}},
		Query: func(ctx context.Context, query string, to resultset.Writer) error { return Query(ctx, cfg, query, to) },
		Close: func() {},
	}
	if _, err := os.Stat(cfg.Path); err != nil {
		return r, err
	}
	err := r.Query(ctx, "SELECT current_database()", resultset.Each(func(row []*string) error {
		r.Database = r.Quote(*row[0])
		return nil
	}))
	return r, err
}

var numberType = regexp.MustCompile(`^(U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\([0-9, ]+\))$`)

// runQuery runs a query through DuckDB's query function, which accepts nothing but a single SELECT. DuckDB itself
// prints the values, so that no value is rounded.
func runQuery(ctx context.Context, db querier, query string, to resultset.Writer) error {
	from := " FROM query(" + dialect{}.Literal(query) + ")"
	var columns []resultset.Column
	err := eachRow(ctx, db, "SELECT column_name, column_type FROM (DESCRIBE SELECT *"+from+")", func(values []*string) error {
		column := resultset.Column{Name: *values[0], Kind: resultset.Text}
		if numberType.MatchString(*values[1]) {
			column.Kind = resultset.Number
		} else if *values[1] == "BOOLEAN" {
			column.Kind = resultset.Bool
		}
		columns = append(columns, column)
		return nil
	})
	if err == nil {
		err = to.Columns(columns)
	}
	if err == nil {
		err = eachRow(ctx, db, "SELECT COLUMNS(*)::VARCHAR"+from, to.Row)
	}
	switch {
	case err == nil:
		return nil
	case strings.Contains(err.Error(), "Expected a single SELECT"):
		return check.Errorf("this target accepts one statement that only reads, such as a SELECT").WithFix("make changes at the source")
	default:
		message, _, _ := strings.Cut(err.Error(), "\n\nLINE ") // The rest would quote the wrapping query.
		return errors.New(message)
	}
}

// querier is a database or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

func eachRow(ctx context.Context, db querier, query string, visit func([]*string) error, args ...any) error {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	names, err := rows.Columns()
	if err != nil {
		return err
	}
	for rows.Next() {
		values, into := make([]*string, len(names)), make([]any, len(names))
		for i := range values {
			into[i] = &values[i]
		}
		if err := rows.Scan(into...); err != nil {
			return err
		}
		if err := visit(values); err != nil {
			return err
		}
	}
	return rows.Err()
}
