package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/internal/tablestate"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// Postgres adds a column with a constant default without touching a row. It keeps this missing value in the catalog,
// and for a partitioned table it keeps one for each leaf partition.
const missingValuesQuery = `
SELECT DISTINCT root, attname, left(array_to_string(attmissingval, ''), $3)
FROM ROWS FROM (unnest($1::oid[]), unnest($2::oid[])) AS holders (root, holder)
JOIN pg_attribute ON attrelid = holder
WHERE atthasmissing AND NOT attisdropped`

type columnName struct {
	Table uint32
	Name  string
}

// readMissingValues returns the values that rows older than a column have in it.
func readMissingValues(ctx context.Context, conn *pgx.Conn, tables []*table) (map[columnName][]string, error) {
	var roots, holders []uint32
	for _, t := range tables {
		roots, holders = append(roots, t.OID), append(holders, t.OID)
		for _, p := range t.partitions {
			roots, holders = append(roots, t.OID), append(holders, p.OID)
		}
	}
	type fill struct {
		Table       uint32
		Name, Value string
	}
	found, err := pg.Collect[fill](ctx, conn, missingValuesQuery, roots, holders, tablestate.MaxMissingValueBytes+1)
	if err != nil {
		return nil, fmt.Errorf("read the source's defaults: %w", err)
	}
	missingValues := map[columnName][]string{}
	for _, f := range found {
		name := columnName{f.Table, f.Name}
		missingValues[name] = append(missingValues[name], f.Value)
	}
	return missingValues, nil
}

// setMissingValue sets a column's Fill. It reports false if no single value can stand for the column in older rows.
func (s *Source) setMissingValue(column *envelope.Column, a pg.Attribute, values []string) bool {
	if len(values) == 0 {
		return true
	}
	text := []byte(values[0])
	if column.Type.IsHashed() {
		text = hashValue(s.cfg.HashKey, a.Type, text)
	} else if a.Type.IsMoney() || column.Type.Money != "" {
		text = column.Type.PlainMoney(text)
	}
	if len(values) > 1 || len(values[0]) > tablestate.MaxMissingValueBytes || !tablestate.AdmitsMissingValue(s.cfg, *column, text) {
		return false
	}
	column.Fill = new(string(text))
	return true
}
