package warehousetest

import (
	"fmt"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// A SchemaChange is the source's tables after one change.
type SchemaChange struct {
	Name   string
	Tables []*envelope.Table
}

// SchemaChanges returns the history of a source. Each entry follows from the one before.
func SchemaChanges() (history []SchemaChange) {
	id := Column(1, "id", envelope.Int64)
	orders := Table("1", "orders", 1, id, Column(2, "qty", envelope.Int32), Column(3, "old", envelope.Int32))
	users := Table("2", "users", 1, id, Column(2, "secret", envelope.Int32))
	after := func(name string, tables ...*envelope.Table) {
		change := SchemaChange{Name: name}
		for _, t := range tables {
			clone := *t
			clone.Columns = slices.Clone(t.Columns)
			change.Tables = append(change.Tables, &clone)
		}
		history = append(history, change)
	}
	after("create", orders)
	orders.Columns = append(orders.Columns, envelope.Column{ID: 4, Name: "rank", Type: envelope.Type{Kind: envelope.Int32}, Fill: new("7")})
	after("add_column", orders)
	orders.Columns = slices.Delete(orders.Columns, 2, 3)
	after("drop_column", orders)
	orders.Columns[1].Name, orders.Columns[2].Name = "rank", "qty"
	after("swap_column_names", orders)
	orders.Columns[2].Type.Kind, orders.Columns[2].Fill, orders.Version, orders.Copy = envelope.Float64, nil, 2, 2
	after("retype_column", orders)
	orders.Name, orders.Version = "sales", 3
	after("rename_table", orders)
	orders.Schema, orders.Version = "archive", 4
	after("move_table", orders)
	orders.ID = "3"
	after("replace_table", orders)
	after("add_table", orders, users)
	after("deselect_table", orders)
	orders.Status = envelope.Dropped
	after("exclude_column_and_drop_table", orders)
	after("expire_dropped_tables")
	return history
}

// Column returns a source column.
func Column(id int, name string, kind envelope.Kind) envelope.Column {
	return envelope.Column{ID: id, Name: name, Type: envelope.Type{Kind: kind}}
}

// Table returns a table whose key is its first keyWidth columns.
func Table(id, name string, keyWidth int, columns ...envelope.Column) *envelope.Table {
	return &envelope.Table{ID: id, Schema: "public", Name: name, Version: 1, Copy: 1, Key: []int{0, 1}[:keyWidth], Columns: columns}
}

// EveryKind returns a column of each kind, and of each type that is treated unlike the rest of its kind.
func EveryKind() (columns []envelope.Column) {
	for i, t := range []envelope.Type{
		{Kind: envelope.Bool}, {Kind: envelope.Int16}, {Kind: envelope.Int32}, {Kind: envelope.Int64}, {Kind: envelope.Float32}, {Kind: envelope.Float64},
		{Kind: envelope.Decimal, Precision: 12, Scale: 2}, {Kind: envelope.Decimal}, {Kind: envelope.Text}, {Kind: envelope.Bytes},
		{Kind: envelope.UUID}, {Kind: envelope.JSON}, {Kind: envelope.Date}, {Kind: envelope.Time}, {Kind: envelope.TimeTZ},
		{Kind: envelope.Timestamp}, {Kind: envelope.Timestamp, Precision: 9}, {Kind: envelope.TimestampTZ}, {Kind: envelope.Interval},
		{Kind: envelope.Int32, Array: true},
	} {
		columns = append(columns, envelope.Column{ID: i + 1, Name: fmt.Sprint(t.Kind, "_", i+1), Type: t})
	}
	return columns
}

// AwkwardTable returns a table whose names need quotes, collide, are reserved or look like placeholders.
func AwkwardTable() *envelope.Table {
	t := Table("9", `It's "Odd" $1 {table} 100%`, 1, Column(1, "select", envelope.Text), Column(2, `Mixed"Case\`, envelope.Text),
		Column(3, `mixed"case\`, envelope.Int32), Column(4, "current_date", envelope.Int32), Column(5, "_lsn", envelope.Int32))
	t.Schema = "Order"
	return t
}
