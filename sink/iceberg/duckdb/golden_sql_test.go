package duckdb

import (
	"log/slog"
	"regexp"
	"testing"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/golden"
	"github.com/tailrace-cdc/tailrace/sink/iceberg"
	"github.com/tailrace-cdc/tailrace/sink/warehouse/warehousetest"
)

func TestGoldenSQLOfCurrentState(t *testing.T) {
	for _, c := range changelogShapes(iceberg.Target{}).Changelogs {
		golden.Check(t, "table_"+fileName(c)+".sql", "-- # a changelog without files\n\n"+nullQuery(c.AllFields(), "false")+
			";\n\n-- # the current state\n\n"+rows(c, "changelog", "42")+";\n")
	}
}

func TestGoldenSQLOfAScan(t *testing.T) {
	ctx, table := t.Context(), warehousetest.Table("1", "t", 1, warehousetest.Column(1, "it's", envelope.Int64))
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
	scan, err := scratchDB{}.scan(ctx, reader, v.Changelogs[0].Name, v.Changelogs[0].AllFields())
	must(t, err)
	golden.Check(t, "scan.sql", regexp.MustCompile(`'/[^']*\.parquet'`).ReplaceAllString(scan, "'/FILE.parquet'")+";\n")
}

// changelogShapes returns a view with a changelog of each sort.
func changelogShapes(target iceberg.Target) *iceberg.View {
	id, body := warehousetest.Column(1, "id", envelope.Int64), warehousetest.Column(2, "body", envelope.Text)
	v := target.Expected(nil, []*envelope.Table{
		warehousetest.Table("1", "composite_key", 2, id, body, warehousetest.Column(3, "n", envelope.Int32)), warehousetest.Table("2", "absent_values", 1, id, body),
		warehousetest.Table("3", "keyless", 0, id, body), warehousetest.Table("4", "every_kind", 1, warehousetest.EveryKind()...), warehousetest.AwkwardTable(),
	})
	for _, c := range v.Changelogs {
		for i := range c.Fields {
			if c.Table == "every_kind" {
				c.Fields[i].InitialDefault = iceberg.InitialDefault{Lineage: c.Lineage, Before: 5, Text: `\x00'`}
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

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
