package snowflake

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/golden"
	"github.com/tailrace-cdc/tailrace/sink/iceberg"
)

func goldenLayout(t *testing.T, url string, forms ...string) Layout {
	target, err := iceberg.ParseURL(url)
	must(t, err)
	return Layout{Target: target, Mirror: "m", Database: "db", Warehouse: "wh", Role: "arn:aws:iam::1:role/reader", Forms: forms, Interval: time.Minute}
}

const inBucket = "iceberg+s3://bucket/prefix"

func TestGoldenSQLOfCurrentState(t *testing.T) {
	layout := goldenLayout(t, inBucket, AllForms()...)
	v := changelogShapes(layout.Target)
	var out transcript
	for _, c := range v.Changelogs {
		one := *v
		one.Changelogs, layout.Forms = []*iceberg.Changelog{c}, AllForms()
		if c.Table == "every_kind" {
			layout.Forms = []string{Task}
		}
		out.add(Plan(layout, &one)...)
		out.check(t, "table_"+fileName(c))
	}
}

func TestGoldenSQLOfCatalogs(t *testing.T) {
	var out transcript
	for _, c := range []struct{ url, form string }{
		{"iceberg+rest://catalog.example/api?warehouse=main", View}, {"iceberg+glue://?warehouse=s3://bucket/prefix&region=eu-west-1", Dynamic}, {inBucket, Task},
	} {
		layout := goldenLayout(t, c.url, c.form)
		layout.Warehouse, layout.Role, layout.Volume = "", "", `"My Volume"`
		out.section(c.url + " as " + c.form + ", with no warehouse and no role")
		out.add(Plan(layout, layout.Target.Expected([]*envelope.Table{sourceTable("1", "t", 1, sourceColumn(1, "id", envelope.Int64))}))...)
	}
	out.check(t, "catalogs")
}

func TestGoldenSQLOfARunningMirror(t *testing.T) {
	layout := goldenLayout(t, inBucket, AllForms()...)
	account := &fakeAccount{answers: map[string][]string{}}
	k := NewRefresher(layout, sql.OpenDB(account))
	defer k.Close()
	v := layout.Target.Expected([]*envelope.Table{sourceTable("1", "t", 1,
		sourceColumn(1, "id", envelope.Int64), sourceColumn(2, "body", envelope.Text), sourceColumn(3, "qty", envelope.Int32))})
	c, version := v.Changelogs[0], 1
	show := func() error {
		version++
		c.Position += 10
		v.Metadata = map[iceberg.Name]string{}
		for _, name := range []iceberg.Name{v.Log, c.Name} {
			v.Metadata[name] = fmt.Sprintf("s3://bucket/prefix/%s/%s/metadata/v%d.metadata.json", name.Namespace, name.Table, version)
		}
		return k.Refresh(t.Context(), v)
	}

	c.NoKeyChains = true
	must(t, show())
	account.section("the next checkpoint")
	must(t, show())
	account.check(t, "run_1_create")

	c.NoKeyChains = false
	must(t, show())
	account.check(t, "run_2_key_change_with_absent_value")

	account.answers = map[string][]string{
		"SELECT table_name FROM":        {"name", "T", "T$VIEW", "T$DYNAMIC", "T$LIVE"},
		"GET_DDL":                       {"ddl", "create table T (ID NUMBER, QTY NUMBER WITH MASKING POLICY DB.S.P WITH TAG (DB.S.T='x')) WITH ROW ACCESS POLICY DB.S.R ON (ID);"},
		"policy_references":             {"ref_column_name", "QTY", "AMOUNT"},
		"SELECT column_name, data_type": {"name|type", "ID|NUMBER", "BODY|TEXT", "QTY|NUMBER"},
		"SELECT name, field_id":         {"name|field|table|column", "ID|9|1|1", "BODY|10|1|2", "QTY|11|1|3"},
	}
	c.Fields[2].Name, c.Fields[2].Type.Kind = "amount", envelope.Float64
	must(t, show())
	account.check(t, "run_3_rename_and_retype_with_policies")

	account.answers["GET_DDL"][1] = "create table T (ID NUMBER, BODY TEXT) WITH ROW ACCESS POLICY DB.S.R ON (BODY);"
	c.Erased, c.Fields, c.Columns = []iceberg.Field{c.Fields[1]}, slices.Delete(slices.Clone(c.Fields), 1, 2), []int{9, 11}
	if show() == nil {
		t.Error("a policy did not stop the removal of its column")
	}
	account.check(t, "run_4_exclude_column_that_a_policy_needs")

	account.answers["GET_DDL"][1] = "create table T (ID NUMBER) WITH ROW ACCESS POLICY DB.S.R ON (ID);"
	day := time.Date(2025, 1, 2, 0, 0, 0, 0, time.UTC)
	c.Owner, c.Dropped = "", []iceberg.DroppedTable{{At: day, Position: 5}, {At: day, Position: c.Position, Columns: c.Columns, Key: c.Key}}
	must(t, show())
	account.section("drop the mirror")
	must(t, k.Drop(t.Context()))
	account.check(t, "run_5_drop_table")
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

// fakeAccount is a database/sql connection that records each statement and runs none.
type fakeAccount struct {
	driver.Conn
	transcript
	// answers holds the result of each query that contains the key: a header and then rows, with | between values.
	answers map[string][]string
}

func (a *fakeAccount) Connect(context.Context) (driver.Conn, error) { return a, nil }
func (a *fakeAccount) Driver() driver.Driver                        { return nil }
func (a *fakeAccount) Close() error                                 { return nil }

func (a *fakeAccount) ExecContext(_ context.Context, statement string, _ []driver.NamedValue) (driver.Result, error) {
	a.add(statement)
	return driver.ResultNoRows, nil
}

func (a *fakeAccount) QueryContext(_ context.Context, query string, _ []driver.NamedValue) (driver.Rows, error) {
	a.add(query)
	for _, part := range slices.Sorted(maps.Keys(a.answers)) {
		if lines := a.answers[part]; strings.Contains(query, part) {
			return &fakeRows{lines[0], lines[1:]}, nil
		}
	}
	return &fakeRows{}, nil
}

type fakeRows struct {
	header string
	rows   []string
}

func (r *fakeRows) Columns() []string { return strings.Split(r.header, "|") }
func (r *fakeRows) Close() error      { return nil }

func (r *fakeRows) Next(into []driver.Value) error {
	if len(r.rows) == 0 {
		return io.EOF
	}
	for i, value := range strings.Split(r.rows[0], "|") {
		into[i] = value
	}
	r.rows = r.rows[1:]
	return nil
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

// A transcript collects statements for a golden file.
type transcript struct {
	strings.Builder
	seen map[string]bool
}

func (s *transcript) section(title string) { fmt.Fprintf(s, "-- # %s\n\n", title) }

// add shortens a statement of several lines that it has seen before, in this file or an earlier one.
func (s *transcript) add(statements ...string) {
	if s.seen == nil {
		s.seen = map[string]bool{}
	}
	for _, statement := range statements {
		text := statement
		if first, _, long := strings.Cut(strings.TrimSpace(statement), "\n"); long && s.seen[statement] {
			text = fmt.Sprintf("%.120s /* as above, %s */", first, fingerprint(statement))
		}
		s.seen[statement] = true
		fmt.Fprintf(s, "%s;\n\n", text)
	}
}

// check compares the transcript with a golden file, and empties it.
func (s *transcript) check(t *testing.T, name string) {
	t.Helper()
	golden.Check(t, name+".sql", s.String())
	s.Reset()
}

func fingerprint(text string) string { return fmt.Sprintf("sha256 %.8x", sha256.Sum256([]byte(text))) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
