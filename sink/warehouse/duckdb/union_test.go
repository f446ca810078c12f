//go:build cgo

package duckdb

import (
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/sink/stage"
	"github.com/tailrace-cdc/tailrace/sink/warehouse"
)

// A shardValue is the type of a shard's only column, and the value in its only row.
type shardValue struct {
	envelope.Type
	value string
}

// readUnion returns the type of the column in a union view over the shards, and its distinct values.
func readUnion(t *testing.T, shards []shardValue) (read string) {
	w, err := Open(t.Context(), Config{Path: filepath.Join(t.TempDir(), "db.duckdb")},
		driver.TargetOptions{Mirror: "m", Shape: driver.Shape{Rename: []string{"t*.a=app.a"}}, Logger: slog.New(slog.DiscardHandler)})
	must(t, err)
	defer w.Close()
	s := w.session
	var tables []*envelope.Table
	statements := []string{s.CreateSchema()}
	for i, shard := range shards {
		tables = append(tables, &envelope.Table{
			ID: fmt.Sprint(i), Schema: fmt.Sprint("t", i), Name: "a", Copy: 1, Columns: []envelope.Column{{ID: 1, Name: "v", Type: shard.Type}},
		})
	}
	m, err := s.PlanMigration(warehouse.Inventory{}, stage.Manifest{Batch: 1, Copy: 1}, tables)
	must(t, err)
	for i, table := range m.Changed { // The shards go without $live, which is slow to create.
		table.Built.Live = 0
		statements = append(statements, fmt.Sprintf("CREATE TABLE %s AS SELECT '%s'::%s AS v", s.TableName(table), shards[i].value, s.SQLType(table.Columns[0].Type)))
	}
	must(t, s.Run(t.Context(), strings.Join(slices.Concat([]string{"BEGIN"}, statements, s.CreateUnions(m), []string{"COMMIT"}), ";")))
	must(t, s.DB.QueryRowContext(t.Context(),
		"SELECT any_value(typeof(v)) || ' ' || count(DISTINCT _source) || ': ' || string_agg(DISTINCT v::VARCHAR, ' ' ORDER BY v::VARCHAR) FROM app.a").Scan(&read))
	return read
}

func TestAUnionViewRoundsNoShardsValue(t *testing.T) {
	of := func(kind envelope.Kind, value string) shardValue { return shardValue{envelope.Type{Kind: kind}, value} }
	decimal := func(precision, scale int, value string) shardValue {
		return shardValue{envelope.Type{Kind: envelope.Decimal, Precision: precision, Scale: scale}, value}
	}
	for want, shards := range map[string][]shardValue{
		"BIGINT 3: 1 2 9223372036854775807":            {of(envelope.Int16, "1"), of(envelope.Int64, "9223372036854775807"), of(envelope.Int32, "2")},
		"DECIMAL(21,2) 2: 0.25 9223372036854775807.00": {decimal(3, 2, "0.25"), of(envelope.Int64, "9223372036854775807")},
		"DECIMAL(38,3) 2: 0.125 1500.000":              {decimal(38, 0, "1500"), decimal(38, 3, "0.125")},
		"DOUBLE 2: 0.1 0.5":                            {of(envelope.Float32, "0.5"), of(envelope.Float64, "0.1")},
		"VARCHAR 2: 0.5 9007199254740993":              {of(envelope.Float64, "0.5"), of(envelope.Int64, "9007199254740993")},
		"VARCHAR 2: 2020-01-02 true":                   {of(envelope.Date, "2020-01-02"), of(envelope.Bool, "true")},
		"INTEGER 1100: 7":                              slices.Repeat([]shardValue{of(envelope.Int32, "7")}, 1100),
	} {
		if got := readUnion(t, shards); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
