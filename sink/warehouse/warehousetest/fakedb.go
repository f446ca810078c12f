package warehousetest

import (
	"context"
	"database/sql/driver"
	"io"
	"maps"
	"slices"
	"strings"
)

// FakeDB is a database/sql connector, and its one connection. It records each statement and runs none.
type FakeDB struct {
	driver.Conn
	Transcript
	// Answers holds the result of each query that contains the key: a header and then rows, with | between values.
	Answers map[string][]string
	// OnExec, if it is set, is called with each statement that is not a query.
	OnExec func(statement string)
}

// Connect implements driver.Connector.
func (db *FakeDB) Connect(context.Context) (driver.Conn, error) { return db, nil }

// Driver implements driver.Connector.
func (db *FakeDB) Driver() driver.Driver { return nil }

// Close implements driver.Conn.
func (db *FakeDB) Close() error { return nil }

// ExecContext implements driver.ExecerContext.
func (db *FakeDB) ExecContext(_ context.Context, statement string, _ []driver.NamedValue) (driver.Result, error) {
	if db.OnExec != nil {
		db.OnExec(statement)
	}
	db.Add(statement)
	return driver.ResultNoRows, nil
}

// QueryContext implements driver.QueryerContext. A query without an entry in Answers has no rows.
func (db *FakeDB) QueryContext(_ context.Context, query string, _ []driver.NamedValue) (driver.Rows, error) {
	db.Add(query)
	for _, part := range slices.Sorted(maps.Keys(db.Answers)) {
		if lines := db.Answers[part]; strings.Contains(query, part) {
			return &fakeRows{lines[0], lines[1:]}, nil
		}
	}
	return &fakeRows{}, nil
}

type fakeRows struct {
	header string
	rows   []string
}

func (r *fakeRows) Columns() []string { return strings.Split(r.header, "|") }
func (r *fakeRows) Close() error      { return nil }

func (r *fakeRows) Next(into []driver.Value) error {
	if len(r.rows) == 0 {
		return io.EOF
	}
	for i, value := range strings.Split(r.rows[0], "|") {
		into[i] = value
	}
	r.rows = r.rows[1:]
	return nil
}
