package duckdb

import (
	"fmt"
	"log/slog"
	"regexp"
	"testing"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/golden"
	"github.com/tailrace-cdc/tailrace/sink/iceberg"
)

func TestGoldenSQLOfCurrentState(t *testing.T) {
	for _, c := range changelogShapes(iceberg.Target{}).Changelogs {
		golden.Check(t, "table_"+fileName(c)+".sql", "-- # a changelog without files\n\n"+nothing(c.AllFields(), "false")+
			";\n\n-- # the current state\n\n"+rows(c, "changelog", "42")+";\n")
	}
}

func TestGoldenSQLOfAScan(t *testing.T) {
	ctx, table := t.Context(), sourceTable("1", "t", 1, sourceColumn(1, "it's", envelope.Int64))
	target, err := iceberg.ParseURL("iceberg+file://" + t.TempDir())
	must(t, err)
	l, err := iceberg.Open(ctx, iceberg.Config{Target: target, Mirror: "m", Logger: slog.New(slog.DiscardHandler)})
	must(t, err)
	defer l.Close()
	_, err = l.Resume(ctx)
	must(t, err)
	must(t, l.Write(ctx, &envelope.Change{Table: table, Op: envelope.Truncate}))
	must(t, l.Cut(ctx, envelope.Checkpoint{Position: envelope.Position{Source: "source", Token: "1"}, Tables: []*envelope.Table{table}}))
	reader, err := iceberg.NewReader(ctx, target)
	must(t, err)
	v, err := reader.View(ctx)
	must(t, err)
	scan, err := desk{}.scan(ctx, reader, v.Changelogs[0].Name, v.Changelogs[0].AllFields())
	must(t, err)
	golden.Check(t, "scan.sql", regexp.MustCompile(`'/[^']*\.parquet'`).ReplaceAllString(scan, "'/FILE.parquet'")+";\n")
}

// changelogShapes returns a view with a changelog of each sort.
func changelogShapes(target iceberg.Target) *iceberg.View {
	id, body := sourceColumn(1, "id", envelope.Int64), sourceColumn(2, "body", envelope.Text)
	v := target.Expected([]*envelope.Table{
		sourceTable("1", "composite_key", 2, id, body, sourceColumn(3, "n", envelope.Int32)), sourceTable("2", "absent_values", 1, id, body),
		sourceTable("3", "keyless", 0, id, body), sourceTable("4", "every_kind", 1, everyKind()...), awkwardTable(),
	})
	for _, c := range v.Changelogs {
		for i := range c.Fields {
			if c.Table == "every_kind" {
				c.Fields[i].Fill = iceberg.InitialDefault{Lineage: c.Lineage, Before: 5, Text: `\x00'`}
			}
		}
	}
	return v
}

// fileName returns the part of a golden file's name that stands for one of changelogShapes.
func fileName(c *iceberg.Changelog) string {
	if c.Schema != "public" {
		return "awkward_names"
	}
	return c.Table
}

func sourceColumn(id int, name string, kind envelope.Kind) envelope.Column {
	return envelope.Column{ID: id, Name: name, Type: envelope.Type{Kind: kind}}
}

// sourceTable returns a table whose key is its first keyWidth columns.
func sourceTable(id, name string, keyWidth int, columns ...envelope.Column) *envelope.Table {
	return &envelope.Table{ID: id, Schema: "public", Name: name, Version: 1, Copy: 1, Key: []int{0, 1}[:keyWidth], Columns: columns}
}

// everyKind returns a column of each kind, and of each type that is treated unlike the rest of its kind.
func everyKind() (columns []envelope.Column) {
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

func awkwardTable() *envelope.Table {
	t := sourceTable("9", `It's "Odd" $1 {table} 100%`, 1, sourceColumn(1, "select", envelope.Text), sourceColumn(2, `Mixed"Case\`, envelope.Text),
		sourceColumn(3, `mixed"case\`, envelope.Int32), sourceColumn(4, "current_date", envelope.Int32), sourceColumn(5, "_lsn", envelope.Int32))
	t.Schema = "Order"
	return t
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
