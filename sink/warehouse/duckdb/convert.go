package duckdb

import (
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/sink/warehouse"
)

// The statements here rewrite a column or a table. An UPDATE would hold every old value in memory, and DuckDB allows no
// ALTER after an UPDATE or a DELETE in the same transaction.

func (d dialect) Assign(table warehouse.Name, assignments ...warehouse.Assignment) (statements []string) {
	for _, a := range assignments {
		statements = append(statements, d.Retype(table, a, a.Type))
	}
	return statements
}

func (d dialect) Retype(table warehouse.Name, a warehouse.Assignment, _ warehouse.Type) string {
	return "ALTER TABLE " + table.In(d) + " ALTER COLUMN " + d.Quote(a.Column) + " TYPE " + d.SQLType(a.Type) + " USING " + a.Value
}

func (d dialect) DeleteWhere(table warehouse.Name, condition string) string {
	return "CREATE OR REPLACE TABLE " + table.In(d) + " AS FROM " + table.In(d) + " WHERE NOT " + condition
}

// AllowNulls copies the table onto itself, since DuckDB can neither drop a primary key nor alter its columns.
func (d dialect) AllowNulls(table warehouse.Name, required []warehouse.Column) []string {
	if len(required) == 0 {
		return nil
	}
	return []string{d.DeleteWhere(table, "FALSE")}
}

func (d dialect) TryCast(value string, from, to warehouse.Type) string {
	if (from.Kind == envelope.Bytes) != (to.Kind == envelope.Bytes) {
		return "NULL"
	}
	if from.Kind == envelope.JSON || to.Kind == envelope.JSON { // A direct cast would add or remove a string's quotes.
		value = "CAST(" + value + " AS VARCHAR)"
	}
	return "TRY_CAST(" + value + " AS " + d.SQLType(to) + ")"
}

func (dialect) TypeOf(c warehouse.FoundColumn, _ warehouse.Type) warehouse.Type {
	name := strings.Replace(c.DataType, "TIMESTAMP WITH TIME ZONE", "TIMESTAMPTZ", 1)
	if strings.HasPrefix(name, "DECIMAL(") && strings.HasSuffix(name, ")") {
		name = dialect{}.SQLType(warehouse.Type{Kind: envelope.Decimal, Precision: c.Precision, Scale: c.Scale})
	}
	t := warehouse.Type{Foreign: name}
	for kind, sqlType := range sqlTypes {
		if sqlType == name {
			t.Kind = kind
		}
	}
	return t
}
