package pg

import (
	"context"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// Copier reads the rows of queries, as Postgres prints them.
type Copier struct {
	lines [2]copyLine
	rows  int
}

// Rows calls each with every row of a query. A row stays valid while the next is handled, even if the next belongs to
// another query. The errors of each are returned unchanged.
func (c *Copier) Rows(ctx context.Context, conn *pgx.Conn, query string, columns int, each func(envelope.Row) error) error {
	var failed error
	_, err := conn.PgConn().CopyTo(ctx, lineWriter(func(line []byte) error {
		failed = c.handleLine(line, columns, each)
		return failed
	}), copyOut(query))
	if failed != nil {
		return failed
	}
	return Classify(err)
}

func (c *Copier) handleLine(line []byte, columns int, each func(envelope.Row) error) error {
	c.rows++
	row, err := c.lines[c.rows%2].parse(line, columns)
	if err != nil {
		return err
	}
	return each(row)
}

func copyOut(query string) string { return "COPY (" + query + "\n) TO STDOUT" }

// lineWriter is an io.Writer that gets one line of a COPY at a time. The server sends each row in a message of its own,
// which pgconn passes on in one Write.
type lineWriter func(line []byte) error

func (w lineWriter) Write(line []byte) (int, error) { return len(line), w(line) }

// ColumnList returns the names of columns, quoted, with commas between.
func ColumnList(columns []envelope.Column) string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = pgx.Identifier{column.Name}.Sanitize()
	}
	return strings.Join(names, ", ")
}

// TableName returns a table's name, quoted.
func TableName(t *envelope.Table) string { return pgx.Identifier{t.Schema, t.Name}.Sanitize() }
