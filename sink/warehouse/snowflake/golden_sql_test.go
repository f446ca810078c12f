package snowflake

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	mirrordriver "github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"io"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/golden"
	"github.com/tailrace-cdc/tailrace/internal/objectstore"
	"github.com/tailrace-cdc/tailrace/sink/stage"
	"github.com/tailrace-cdc/tailrace/sink/warehouse"
)

var inBucket, inFolder = objectstore.Location{Bucket: "bucket", Path: "prefix"}, objectstore.Location{Path: "/staging"}

func goldenLayout(stage objectstore.Location, provided bool) Layout {
	use := Use{Database: "db", Warehouse: "wh", Integration: DefaultIntegration, Provided: provided}
	return Layout{Use: use, Mirror: "m", Stage: stage, Interval: time.Minute, Retention: time.Hour}
}

func TestGoldenSQLOfTables(t *testing.T) {
	s, err := newScript(goldenLayout(inBucket, false))
	must(t, err)
	checkTables(t, s.Plan)
}

func TestGoldenSQLOfSetup(t *testing.T) {
	serverless := goldenLayout(inFolder, true)
	serverless.Database, serverless.Serverless, serverless.QueryTag, serverless.Interval = `"My ""Db"" 100%"`, true, "it's mine", time.Second
	tables := []*envelope.Table{sourceTable("1", "t", 1, sourceColumn(1, "id", envelope.Int64))}
	cfg, err := ParseURL("snowflake://loader@account/db")
	must(t, err)
	var out transcript
	for _, c := range []struct {
		name   string
		layout Layout
	}{
		{"snowpipe", goldenLayout(inBucket, false)}, {"internal_stage", goldenLayout(inFolder, false)},
		{"provided", goldenLayout(inBucket, true)}, {"provided_serverless", serverless},
	} {
		grants, err := Setup(cfg, c.layout, tables, mirrordriver.CloudIDs{})
		must(t, err)
		statements, err := Plan(c.layout, tables)
		must(t, err)
		out.section("an administrator runs")
		out.add(grants...)
		out.section("the first run sends")
		out.add(statements...)
		out.check(t, "setup_"+c.name)
	}
}

func TestGoldenSQLOfMigrations(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // The clock is fixed, since a dropped table is named after the day.
		w, account := openFake(t, goldenLayout(inBucket, false))
		staged, registry := newStagingArea(t), map[int]*warehouse.Table{}
		must(t, w.Attach(t.Context(), staged.log, false))
		account.Reset()
		for i, change := range schemaChanges() {
			account.answers["GET_DDL"] = []string{"ddl", "create table T (ID NUMBER);"}
			switch change.name {
			case "retype_column":
				account.answers["GET_DDL"][1] = "create table T (ID NUMBER, QTY NUMBER WITH MASKING POLICY DB.S.P USING (QTY, ID) WITH TAG (DB.S.T='x')) WITH ROW ACCESS POLICY DB.S.R ON (ID);"
				account.answers["policy_references"] = []string{"ref_column_name", "QTY", "_TAILRACE_NEW_5"}
			case "exclude_column_and_drop_table":
				w.session.ExcludeColumns = []string{"public.users.secret"}
			case "expire_dropped_tables":
				time.Sleep(8 * 24 * time.Hour)
			}
			latest := staged.commit(t, change.tables...)
			account.onApply = func() { account.setState(latest.Batch, i+1) }
			must(t, w.Load(t.Context(), latest))
			for _, statement := range w.script.Alter(w.migration) {
				if statement.Done != "" {
					account.section("after a crash, this tells whether a rename ran")
					account.add(statement.Done)
				}
			}
			account.check(t, fmt.Sprintf("migration_%02d_%s", i+1, change.name))
			for _, target := range w.migration.Changed {
				registry[target.ID] = target
			}
			account.onApply()
			account.setRegistry(t, registry)
		}
		_, err := w.Drop(t.Context(), true)
		must(t, err)
		account.check(t, "drop_mirror")
	})
}

func TestGoldenSQLOfOperations(t *testing.T) {
	tables := []*envelope.Table{sourceTable("1", "t", 1, sourceColumn(1, "id", envelope.Int64))}
	for name, layout := range map[string]Layout{
		"snowpipe": goldenLayout(inBucket, false), "internal_stage": goldenLayout(inFolder, false), "provided": goldenLayout(inBucket, true),
	} {
		w, account := openFake(t, layout)
		ctx, staged := t.Context(), newStagingArea(t)
		account.answers["SHOW PIPES"] = []string{"definition|notification_channel", w.script.copyInto("") + "|queue"}
		account.answers["SHOW STAGES"] = []string{"url", w.script.folder()}
		account.answers["SELECT format_version"][1] = "1|another log|stage|0|0|0|0|0"
		latest := staged.commit(t, tables...)
		account.add(slices.Concat(w.script.objects(), w.script.start())...) // The setup files have these in full.
		account.Reset()

		account.section("take over from another log")
		must(t, errors.Join(w.Attach(ctx, staged.log, true), w.Check(ctx, tables, true)))
		account.section("start with a staging area that has moved")
		account.setState(0, 0)
		must(t, errors.Join(w.session.Bind(ctx, staged.log, false), w.Load(ctx, latest)))
		account.section("repair a missing table, a missed batch, a stale stream and a failed task")
		must(t, w.heal(ctx, latest))
		account.section("store and read the mirror's state")
		must(t, errors.Join(w.BackUpDefinition(ctx, `{"name":"it's \\ m"}`), w.Unfilled(ctx, tables)))
		readState(t, warehouse.Reader{Plan: w.script.Plan, Query: w.query})
		account.section("check the objects and the grants")
		must(t, w.auditObjects(ctx))
		if w.auditGrants(ctx, `"TAILRACE"`, tables) == nil {
			t.Error("a role without grants passed the check")
		}
		account.section("drop the mirror")
		_, err := w.Drop(ctx, true)
		must(t, err)
		golden.Check(t, "operations_"+name+".sql", regexp.MustCompile(`file://.*/tailrace-put-\d+`).ReplaceAllString(account.String(), "file:///TEMP"))
	}
}

// openFake returns a warehouse in an account that holds only the mirror's own objects.
func openFake(t *testing.T, layout Layout) (*Warehouse, *fakeAccount) {
	account := &fakeAccount{onApply: func() {}, answers: map[string][]string{
		"SELECT COUNT(*)":                   {"count", "1"},
		"SELECT COALESCE(MAX(generation)":   {"generation", "2"},
		"SELECT table_name, table_type":     {"table_name|table_type", "STAGING|BASE TABLE", "STATE|BASE TABLE", "DUE|VIEW"},
		"SELECT table_schema FROM":          {"table_schema", "_TAILRACE_M", "_TAILRACE_OTHER"},
		"SELECT DISTINCT UPPER(table_name)": {"name", "STATE", "DEFINITION"},
		"SHOW TASKS":                        {"state|last_suspended_reason", "suspended|SUSPENDED_DUE_TO_ERRORS"},
		"SHOW STREAMS":                      {"stale", "true"},
		"SHOW TABLES":                       {"change_tracking", "ON"},
		"SHOW FILE FORMATS":                 {"name", "JSON_LINES"},
		"SHOW PIPES":                        {"name", "LOADER"},
		"SHOW STAGES":                       {"name", "BATCHES"},
		"SHOW DATABASES":                    {"name", "DB"},
		"SHOW WAREHOUSES":                   {"name", "WH"},
		"SHOW INTEGRATIONS":                 {"name", DefaultIntegration},
	}}
	account.setState(0, 0)
	s, err := newScript(layout)
	must(t, err)
	w := &Warehouse{script: s, logger: slog.New(slog.NewTextHandler(t.Output(), nil)), patience: time.Minute}
	w.session = warehouse.Session{Plan: s.Plan, DB: sql.OpenDB(account), DryRun: w.rehearse}
	t.Cleanup(func() { must(t, w.Close()) })
	return w, account
}

// setState has the account answer as if it had applied a batch, which is also its layout.
func (a *fakeAccount) setState(applied int64, generation int) {
	a.answers["SELECT format_version"] = []string{"format|id|stage|applied|layout|generation|migrating|step",
		fmt.Sprintf("1|logid|stage|%d|%d|%d|0|0", applied, max(applied, 1), generation)}
}

// setRegistry has the account answer as if it held the targets, and their tables and views.
func (a *fakeAccount) setRegistry(t *testing.T, targets map[int]*warehouse.Table) {
	owned, objects, columns := []string{"generation|definition"}, []string{"schema|name"}, []string{"table|name"}
	for _, slot := range slices.Sorted(maps.Keys(targets)) {
		target := targets[slot]
		definition, err := json.Marshal(target)
		must(t, err)
		owned = append(owned, "0|"+string(definition))
		for _, name := range target.Objects() {
			objects = append(objects, target.Schema+"|"+name)
			for _, c := range target.Columns {
				columns = append(columns, target.Schema+"."+name+"|"+c.Name)
			}
		}
	}
	a.answers["SELECT generation, definition"], a.answers["SELECT table_schema, table_name"], a.answers["SELECT table_schema ||"] = owned, objects, columns
}

// fakeAccount is a database/sql connection that records each statement and runs none.
type fakeAccount struct {
	driver.Conn
	transcript
	// answers holds the result of each query that contains the key: a header and then rows, with | between values.
	answers map[string][]string
	// onApply stands for the body of the task.
	onApply func()
}

func (a *fakeAccount) Connect(context.Context) (driver.Conn, error) { return a, nil }
func (a *fakeAccount) Driver() driver.Driver                        { return nil }
func (a *fakeAccount) Close() error                                 { return nil }

func (a *fakeAccount) ExecContext(_ context.Context, statement string, _ []driver.NamedValue) (driver.Result, error) {
	if strings.HasPrefix(statement, "EXECUTE IMMEDIATE") {
		a.onApply()
	}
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

// checkTables pins the objects, the steps and the stored checksum of each sort of table.
func checkTables(t *testing.T, plan warehouse.Plan) {
	id, body, n := sourceColumn(1, "id", envelope.Int64), sourceColumn(2, "body", envelope.Text), sourceColumn(3, "n", envelope.Int32)
	replaying, stopped, wide := sourceTable("1", "t", 1, id, body), sourceTable("1", "t", 1, id), sourceTable("1", "t", 0)
	replaying.Replays = true
	stopped.Status, stopped.Reason, stopped.StoppedIn = envelope.Quarantined, "a value is too large", 77
	for i := 1; i <= 200; i++ {
		wide.Columns = append(wide.Columns, sourceColumn(i, fmt.Sprint("w", i), envelope.Int32))
	}
	for name, c := range map[string]struct {
		table     *envelope.Table
		retention time.Duration
	}{
		"keyed":         {sourceTable("1", "t", 1, id, n), time.Hour},
		"composite_key": {sourceTable("1", "t", 2, id, body, n), 1<<63 - 1},
		"absent_values": {sourceTable("1", "t", 1, id, body, n, sourceColumn(4, "picture", envelope.Bytes)), time.Hour},
		"keyless":       {sourceTable("1", "t", 0, id, body), time.Hour},
		"keyless_wide":  {wide, 0},
		"replaying":     {replaying, time.Hour},
		"quarantined":   {stopped, time.Hour},
		"every_kind":    {sourceTable("1", "t", 0, everyKind()...), 0},
		"awkward_names": {awkwardTable(), time.Hour},
	} {
		plan.Retention = c.retention
		m, err := plan.Arrange(warehouse.Found{}, stage.Manifest{Batch: 1, Copy: 1}, []*envelope.Table{c.table})
		must(t, err)
		var out transcript
		out.section("objects")
		for _, statement := range plan.Alter(m) {
			out.add(statement.SQL)
		}
		out.addSteps(plan, m.Changed[0])
		text := out.String()
		if c.table == wide {
			text = "-- Columns are left out here. The whole text has " + fingerprint(text) + ".\n\n" + abridge(text)
		}
		golden.Check(t, "table_"+name+".sql", text)
	}
}

func (s *transcript) addSteps(plan warehouse.Plan, target *warehouse.Table) {
	s.section("stored checksum " + target.SQL)
	for i, step := range plan.Steps(target) {
		s.section(fmt.Sprintf("step %d, on any of %07b and none of %07b", i+1, step.Any, step.None))
		s.add(step.SQL)
	}
}

// abridge removes the lines of all but the first columns, and the middle of each long line.
func abridge(text string) string {
	text = regexp.MustCompile(`(?mi)^ +("w\d\d+" \w+|\S+ AS c\d\d+),\n`).ReplaceAllString(text, "")
	return regexp.MustCompile(`(?m)^(.{120}).{40,}(.{120})$`).ReplaceAllString(text, "$1 ... $2")
}

// A schemaChange is the source's tables after one change.
type schemaChange struct {
	name   string
	tables []*envelope.Table
}

// schemaChanges returns the history of a source. Each entry follows from the one before.
func schemaChanges() (history []schemaChange) {
	id := sourceColumn(1, "id", envelope.Int64)
	orders := sourceTable("1", "orders", 1, id, sourceColumn(2, "qty", envelope.Int32), sourceColumn(3, "old", envelope.Int32))
	users := sourceTable("2", "users", 1, id, sourceColumn(2, "secret", envelope.Int32))
	after := func(name string, tables ...*envelope.Table) {
		change := schemaChange{name: name}
		for _, t := range tables {
			clone := *t
			clone.Columns = slices.Clone(t.Columns)
			change.tables = append(change.tables, &clone)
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

// A stagingArea is a batch log with a fixed ID.
type stagingArea struct {
	log    *stage.Log
	writer *stage.Writer
	latest stage.Manifest
}

func newStagingArea(t *testing.T) *stagingArea {
	dir, s := t.TempDir(), new(stagingArea)
	must(t, os.WriteFile(filepath.Join(dir, "mirror.json"), []byte(`{"format":1,"id":"logid","slot":"slot"}`), 0o600))
	store, err := objectstore.Open(t.Context(), objectstore.Location{Path: dir})
	must(t, err)
	s.log, err = stage.ReadLog(t.Context(), store)
	must(t, err)
	s.writer = stage.NewWriter(s.log, func(m stage.Manifest) { s.latest = m })
	t.Cleanup(s.writer.Close)
	_, err = s.writer.Resume(t.Context())
	must(t, errors.Join(err, s.writer.Copy(t.Context())))
	return s
}

// commit ends a batch, and returns its manifest.
func (s *stagingArea) commit(t *testing.T, tables ...*envelope.Table) stage.Manifest {
	at := envelope.Position{Source: "source", Token: fmt.Sprint(s.latest.Batch + 1)}
	must(t, s.writer.Cut(t.Context(), envelope.Checkpoint{Position: at, Tables: tables}))
	return s.latest
}

// readState runs the queries of the commands that inspect a target.
func readState(t *testing.T, r warehouse.Reader) {
	_, err := r.Mirrors(t.Context())
	must(t, err)
	_, _, err = r.Registry(t.Context())
	must(t, err)
	_, err = r.Binding(t.Context())
	must(t, err)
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
