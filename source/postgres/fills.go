package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// maxFillBytes keeps a default short enough to be written into SQL.
const maxFillBytes = 4 << 10

// Postgres adds a column with a constant default without touching a row: it
// keeps the value in the catalog, and for a partitioned table in each leaf's.
const fillsQuery = `
SELECT DISTINCT root, attname, left(array_to_string(attmissingval, ''), $3)
FROM ROWS FROM (unnest($1::oid[]), unnest($2::oid[])) AS holders (root, holder)
JOIN pg_attribute ON attrelid = holder
WHERE atthasmissing AND NOT attisdropped`

type columnName struct {
	Table uint32
	Name  string
}

// readFills returns the values that rows older than a column have in it.
func readFills(ctx context.Context, conn *pgx.Conn, tables []*table) (map[columnName][]string, error) {
	var roots, holders []uint32
	for _, t := range tables {
		roots, holders = append(roots, t.OID), append(holders, t.OID)
		for _, p := range t.parts {
			roots, holders = append(roots, t.OID), append(holders, p.OID)
		}
	}
	type fill struct {
		Table       uint32
		Name, Value string
	}
	found, err := pg.Collect[fill](ctx, conn, fillsQuery, roots, holders, maxFillBytes+1)
	if err != nil {
		return nil, fmt.Errorf("read the source's defaults: %w", err)
	}
	fills := map[columnName][]string{}
	for _, f := range found {
		name := columnName{f.Table, f.Name}
		fills[name] = append(fills[name], f.Value)
	}
	return fills, nil
}

// fill sets a column's Fill, or reports that no one value will do.
func (s *Source) fill(column *envelope.Column, a pg.Attribute, values []string) bool {
	if len(values) == 0 {
		return true
	}
	text := []byte(values[0])
	if a.Type.IsMoney() || column.Type.Money != "" {
		text = column.Type.PlainMoney(text)
	}
	alone := &envelope.Table{Columns: []envelope.Column{*column}}
	row := &envelope.Change{Table: alone, Op: envelope.Create, After: envelope.Row{{State: envelope.Present, Text: text}}}
	if s.cfg.WholeRows || len(values) > 1 || len(values[0]) > maxFillBytes || s.cfg.Admit(alone)(row) != nil {
		return false
	}
	column.Fill = new(string(text))
	return true
}
