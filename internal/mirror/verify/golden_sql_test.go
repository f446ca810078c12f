package verify_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/golden"
	"github.com/tailrace-cdc/tailrace/internal/mirror/verify"
	"github.com/tailrace-cdc/tailrace/sink/warehouse/duckdb"
	"github.com/tailrace-cdc/tailrace/sink/warehouse/snowflake"
	"github.com/tailrace-cdc/tailrace/source/postgres"
)

func TestGoldenSQL(t *testing.T) {
	wide := sourceTable("more columns than one call takes", 1)
	for i := 1; i <= 51; i++ {
		wide.Columns = append(wide.Columns, sourceColumn(i, fmt.Sprint("w", i), envelope.Int32))
	}
	tables := []*envelope.Table{
		sourceTable("every kind", 1, everyKind()...),
		sourceTable("composite key and awkward names", 2, sourceColumn(1, "select", envelope.Int64), sourceColumn(2, `It's "Odd" $1`, envelope.Text)),
		sourceTable("no key, with arrays and money", 0, sourceColumn(1, "id", envelope.Int64),
			envelope.Column{ID: 2, Name: "words", Type: envelope.Type{Kind: envelope.Text, Array: true}},
			envelope.Column{ID: 3, Name: "boxes", Type: envelope.Type{Kind: envelope.Text, Array: true, Delimiter: ";"}},
			envelope.Column{ID: 4, Name: "yen", Type: envelope.Type{Kind: envelope.Decimal, Precision: 19}},
			envelope.Column{ID: 5, Name: "prices", Type: envelope.Type{Kind: envelope.Text, Money: envelope.RangeOf(envelope.Amount)}}),
		wide,
		sourceTable("an unbounded decimal as a number", 1, envelope.Column{
			ID: 1, Name: "amount", Type: envelope.Type{Kind: envelope.Decimal},
			Mapped: &envelope.Mapping{Type: envelope.Type{Kind: envelope.Decimal, Precision: 38, Scale: 2}},
		}),
	}
	for name, engine := range map[string]*verify.Engine{"duckdb": duckdb.VerifyEngine, "snowflake": snowflake.VerifyEngine} {
		var target, source strings.Builder
		for _, table := range tables {
			fmt.Fprintf(&target, "-- # %s\n\n", table.Name)
			fmt.Fprintf(&source, "-- # %s\n\n", table.Name)
			mirror := verify.Mirrored{Engine: engine, Rows: recordQueries(&target, "1")}
			for _, c := range table.Columns {
				mirror.Columns = append(mirror.Columns, fmt.Sprintf(`"C%d"`, c.ID))
			}
			check := verify.New(table, nil)
			for range 2 { // The sums differ, so the second round fetches rows.
				if err := errors.Join(check.ReadMirror(t.Context(), mirror), check.ReadSource(t.Context(), postgres.VerifySource, recordQueries(&source, "2"))); err != nil {
					t.Fatal(err)
				}
			}
		}
		golden.Check(t, name+".sql", target.String())
		golden.Check(t, "postgres_against_"+name+".sql", source.String())
	}
}

// recordQueries returns a relation that writes down each query. It counts 1,000 rows, in two buckets with the given sum.
func recordQueries(to io.Writer, sum string) verify.Relation {
	return func(_ context.Context, query func(from string) string, _ int, each func([]*string) error) error {
		text := query("relation")
		fmt.Fprintf(to, "%s;\n\n", text)
		switch {
		case strings.HasPrefix(text, "SELECT CAST(COUNT(*)"):
			return each([]*string{new("1000")})
		case strings.HasPrefix(text, "SELECT bucket"):
			return errors.Join(each([]*string{new("0a"), new("500"), &sum}), each([]*string{new("ff"), new("500"), &sum}))
		}
		return nil
	}
}

func sourceColumn(id int, name string, kind envelope.Kind) envelope.Column {
	return envelope.Column{ID: id, Name: name, Type: envelope.Type{Kind: kind}}
}

// sourceTable returns a table whose key is its first keyWidth columns.
func sourceTable(name string, keyWidth int, columns ...envelope.Column) *envelope.Table {
	return &envelope.Table{ID: "1", Schema: "public", Name: name, Version: 1, Copy: 1, Key: []int{0, 1}[:keyWidth], Columns: columns}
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
