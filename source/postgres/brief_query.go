package postgres

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// tableQueries is what the queries that complete a table's changes have learnt. It is read when it is first needed,
// because that takes the table's lock, which a catalog snapshot must not wait for.
type tableQueries struct {
	// expressions has the SQL of each computed column, and keyOperators has the equality of each key column.
	expressions  map[int16]expression
	keyOperators []string
	// usesSchemas is set once a function has failed for want of the usual schemas in its search path.
	usesSchemas bool
	// failure is why the server refuses a query. A snapshot would succeed, and the next change would fail again, so
	// the table stays quarantined until it is altered or the mirror is started again.
	failure error
}

// beginBrief limits how long one table can hold up the replication stream. A row is always found through its index.
const beginBrief = `BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY;
SET LOCAL lock_timeout = '10s'; SET LOCAL statement_timeout = '60s'; SET LOCAL enable_seqscan = off`

// briefly calls run in a transaction that cannot write, and is rolled back.
func (s *Source) briefly(ctx context.Context, run func() error) error {
	_, err := s.conn.Exec(ctx, beginBrief)
	if err == nil {
		err = run()
	}
	_, endErr := s.conn.Exec(ctx, "ROLLBACK")
	return cmp.Or(err, endErr)
}

func isBusy(err error) bool {
	return slices.ContainsFunc([]string{pgerrcode.LockNotAvailable, pgerrcode.DeadlockDetected, pgerrcode.QueryCanceled},
		func(code string) bool { return pg.HasCode(err, code) })
}

const sameColumnsQuery = `
SELECT coalesce(to_regclass($2) = $1::oid AND ` + columnStampSQL + ` = $3, false) FROM pg_attribute WHERE attrelid = $1 AND attnum > 0`

// lockUnaltered makes sure that the names of a table and its columns mean what they did in its catalog snapshot, until
// the transaction ends. If they do not, it returns errAltered.
func (s *Source) lockUnaltered(ctx context.Context, t *table) error {
	same := false
	_, err := s.conn.Exec(ctx, "SELECT FROM ONLY "+t.sql()+" LIMIT 0")
	if err == nil {
		err = s.conn.QueryRow(ctx, sameColumnsQuery, t.OID, t.sql(), t.ColumnStamp).Scan(&same)
	}
	if (err == nil && !same) || pg.HasCode(err, pgerrcode.UndefinedTable) || pg.HasCode(err, pgerrcode.InvalidSchemaName) {
		return errAltered
	}
	return err
}

// A valueList is a query's parameter of the type text[]. A nil element is NULL.
type valueList [][]byte

func (l *valueList) add(v envelope.Value) {
	switch {
	case v.State != envelope.Present:
		*l = append(*l, nil)
	case v.Text == nil:
		*l = append(*l, []byte{})
	default:
		*l = append(*l, v.Text)
	}
}

// unnestSQL returns a relation u, with the elements of so many valueLists as v0, v1 and so on, and their number as n.
func unnestSQL(lists int) string {
	var parameters, columns string
	for i := range lists {
		parameters, columns = fmt.Sprintf("%s, unnest($%d)", parameters, i+1), fmt.Sprintf("%sv%d, ", columns, i)
	}
	return fmt.Sprintf("ROWS FROM (%s) WITH ORDINALITY AS u (%sn)", parameters[len(", "):], columns)
}

// fetch runs a query, and returns its rows in their text form. It returns only the first rows if they are larger than
// the budget, but never fewer than least.
func (s *Source) fetch(ctx context.Context, query string, lists []valueList, least, budget int) (rows []envelope.Row, err error) {
	parameters := make([][]byte, len(lists))
	for i, list := range lists {
		if parameters[i], err = s.conn.TypeMap().Encode(pgtype.TextArrayOID, pgtype.BinaryFormatCode, [][]byte(list), nil); err != nil {
			return nil, err
		}
	}
	types := slices.Repeat([]uint32{pgtype.TextArrayOID}, len(lists))
	result := s.conn.PgConn().ExecParams(ctx, query, parameters, types, []int16{pgtype.BinaryFormatCode}, nil)
	for (len(rows) < least || budget > 0) && result.NextRow() {
		row := make(envelope.Row, len(result.Values()))
		for i, text := range result.Values() {
			if text != nil {
				row[i] = envelope.Value{State: envelope.Present, Text: bytes.Clone(text)}
			}
		}
		rows, budget = append(rows, row), budget-rowBytes(row)
	}
	_, err = result.Close()
	return rows, err
}

// explainRefusal returns the problem of a table whose changes the server refuses to complete. With secret, it leaves
// out the server's words, which may quote a value.
func (t *table) explainRefusal(err error, secret bool) error {
	cause := err.Error()
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		if cause = refusal.Message; secret && refusal.Code != pgerrcode.InsufficientPrivilege {
			cause = "SQLSTATE " + refusal.Code
		}
	}
	if errors.Is(err, errReadByKey) {
		return pg.ErrorWithSQL(fmt.Sprintf("a large value of table %s is not in the log, and cannot be read: %s", t, cause),
			"run %s, or remove the cause and start the mirror again", "ALTER TABLE "+t.sql()+" REPLICA IDENTITY FULL")
	}
	return check.Errorf("a generated column of table %s (%s) cannot be computed: %s", t, t.computedNames(), cause).
		WithFix("remove the cause and start the mirror again, or leave the column out with --exclude-columns or --generated-columns omit")
}
