package connector

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

func (t *table) columnSQL(i int) string { return pgx.Identifier{t.Columns[i].Name}.Sanitize() }

// selectAll returns a query for the published rows that meet the conditions. It selects NULL for each hidden column
// that is not needed, since the role may lack permission to read that column.
func (t *table) selectAll(needed []int, conditions ...string) string {
	columns := make([]string, len(t.Columns))
	for i := range columns {
		columns[i] = t.columnSQL(i)
		if t.Hides(i) && !slices.Contains(needed, i) {
			columns[i] = "NULL"
		}
	}
	return "SELECT " + strings.Join(columns, ", ") + t.from(conditions...)
}

func (t *table) from(conditions ...string) string {
	clause := " FROM " + t.now.sql() + " WHERE true"
	for _, condition := range append(conditions, t.rowFilter) {
		if condition != "" {
			clause += " AND (" + condition + "\n)" // The condition may end in an SQL comment.
		}
	}
	return clause
}

// selectFrom wraps a user's query in one that has the table's columns, which it takes from the user's by name.
func (t *table) selectFrom(ctx context.Context, conn *pgx.Conn, query string) (string, error) {
	described, err := conn.PgConn().Prepare(ctx, "", query, nil)
	if err != nil {
		return "", pg.Classify(fmt.Errorf("the query that replaces the table's: %w", err))
	}
	columns := make([]string, len(t.Columns))
	for i, a := range t.schema.columns {
		n := slices.IndexFunc(described.Fields, func(f pgconn.FieldDescription) bool { return f.Name == a.Name })
		switch {
		case t.Hides(i) || (n < 0 && !a.NotNull):
			columns[i] = "NULL"
		case n < 0:
			return "", permanentError{check.Errorf("the query that replaces the table's lacks column %s, which is NOT NULL", a.Name).
				WithFix("select it, or put it in column.exclude.list")}
		case described.Fields[n].DataTypeOID == a.OID && described.Fields[n].TypeModifier == a.Modifier:
			columns[i] = t.columnSQL(i)
		default:
			columns[i] = t.columnSQL(i) + "::" + a.Type.SQL
		}
	}
	return "SELECT " + strings.Join(columns, ", ") + " FROM (" + query + "\n) given", nil
}

// key holds some values of one row, as text. A nil value is NULL.
type key []*string

func keyOf(row envelope.Row, columns []int) key {
	k := make(key, len(columns))
	for n, i := range columns {
		if row[i].State == envelope.Present {
			k[n] = new(string(row[i].Text))
		}
	}
	return k
}

// String returns the key as notifications show it.
func (k key) String() string {
	texts := make([]string, len(k))
	for i, text := range k {
		texts[i] = *cmp.Or(text, new("<null>"))
	}
	return strings.Join(texts, ",")
}

// literals returns the key's values as SQL literals. Different keys give different texts.
func (k key) literals() string {
	texts := make([]string, len(k))
	for i, text := range k {
		texts[i] = "NULL"
		if text != nil {
			texts[i] = pg.Literal(*text)
		}
	}
	return strings.Join(texts, ", ")
}

// equals returns the condition that columns have a key's values.
func (t *table) equals(columns []int, k key) string {
	terms := []string{"true"}
	for n, i := range columns {
		if k[n] == nil {
			terms = append(terms, t.columnSQL(i)+" IS NULL")
		} else {
			terms = append(terms, t.columnSQL(i)+" = "+pg.Literal(*k[n]))
		}
	}
	return strings.Join(terms, " AND ")
}

// compare returns the condition that columns come after a key in the order of orderBy. If after is false, it returns
// the opposite condition.
func (t *table) compare(columns []int, k key, after bool) string {
	if k == nil {
		return ""
	}
	if !slices.ContainsFunc(columns, func(i int) bool { return !t.schema.columns[i].NotNull }) {
		// An index can serve this form.
		return "(" + t.listColumns(columns, "") + ") " + map[bool]string{true: ">", false: "<="}[after] + " (" + k.literals() + ")"
	}
	cases := []string{"false"}
	for n, i := range columns {
		if k[n] != nil {
			cases = append(cases, fmt.Sprintf("%s AND (%s > %s OR %[2]s IS NULL)", t.equals(columns[:n], k), t.columnSQL(i), pg.Literal(*k[n])))
		}
	}
	return fmt.Sprintf("coalesce(%s, false) = %t", strings.Join(cases, " OR "), after)
}

// orderBy returns an ORDER BY clause. The clause names its operator, so that it is the same one that compare gets: an
// extension's own operator may be outside the search path.
func (t *table) orderBy(columns []int, operator string) string {
	return " ORDER BY " + t.listColumns(columns, " USING "+operator)
}

func (t *table) listColumns(columns []int, suffix string) string {
	names := make([]string, len(columns))
	for n, i := range columns {
		names[n] = t.columnSQL(i) + suffix
	}
	return strings.Join(names, ", ")
}

func cloneRow(row envelope.Row) (clone envelope.Row, size int) {
	clone = slices.Clone(row)
	for i := range clone {
		clone[i].Text = slices.Clone(clone[i].Text)
		size += len(clone[i].Text) + 32
	}
	return clone, size
}
