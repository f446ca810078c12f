package binlog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/tailrace-cdc/tailrace/source"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// Listed is a table that the user can see.
type Listed struct {
	ddl.Name
	// Rows is an estimate.
	Rows    uint64
	Comment string
}

// List returns the tables that selects accepts, ordered by name. It leaves out views and sequences.
func (s *Server) List(ctx context.Context, selects func(ddl.Name) bool) (tables []Listed, err error) {
	rows, err := s.Query(ctx, `SELECT table_schema, table_name, table_rows, table_comment FROM information_schema.tables
		WHERE table_type IN ('BASE TABLE', 'SYSTEM VERSIONED') AND table_schema NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')`)
	for _, row := range rows {
		t := Listed{Name: s.Session("").Fold(ddl.Name{Database: row[0], Table: row[1]}), Comment: row[3]}
		t.Rows, _ = strconv.ParseUint(row[2], 10, 64)
		if selects(t.Name) {
			tables = append(tables, t)
		}
	}
	slices.SortFunc(tables, func(a, b Listed) int { return a.Compare(b.Name) })
	return tables, err
}

// ErrAltered marks a table that is no longer what it was at a position.
var ErrAltered = source.Interrupted(errors.New("it was altered meanwhile"))

// Definition is a table's present definition.
type Definition struct {
	*ddl.Table
	// Text is the CREATE TABLE statement.
	Text string
}

// ReadDefinition reads a table's definition. The result has a Text even if that cannot be parsed.
func (s *Server) ReadDefinition(ctx context.Context, name ddl.Name) (d Definition, err error) {
	rows, err := s.Query(ctx, "SHOW CREATE TABLE "+name.SQL())
	if err != nil {
		return d, s.classifyTableError(name, err)
	}
	d.Text = rows[0][1]
	if d.Table, err = ddl.ParseTable(d.Text, s.Session(name.Database)); err != nil {
		return d, tableError{error: fmt.Errorf("table %s: %w", name, err)}
	}
	return d, nil
}

// tableError is an error that concerns only one table.
type tableError struct {
	error
	denied bool
}

func (e tableError) Unwrap() error { return e.error }

// IsTableError reports whether an error concerns one table alone, so that the others can go on.
func IsTableError(err error) bool {
	_, is := errors.AsType[tableError](err)
	return is || errors.Is(err, ErrAltered)
}

// IsTableDenied reports whether an error means that the user may not read a table, which may or may not exist.
func IsTableDenied(err error) bool {
	e, _ := errors.AsType[tableError](err)
	return e.denied
}

func (s *Server) classifyTableError(name ddl.Name, err error) error {
	switch {
	case isDenied(err):
		return tableError{s.Grant("read table "+name.String(), "SELECT", ddl.Quote(name.Database)+".*"), true}
	case hasCode(err, mysql.ER_NO_SUCH_TABLE, mysql.ER_BAD_DB_ERROR, mysql.ER_BAD_FIELD_ERROR, mysql.ER_LOCK_DEADLOCK, mysql.ER_LOCK_WAIT_TIMEOUT, codeTableChanged):
		return ErrAltered
	case isServerError(err):
		return tableError{error: fmt.Errorf("read table %s: %w", name, err)}
	default:
		return err
	}
}
