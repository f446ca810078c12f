//go:build cgo

package duckdb

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"log/slog"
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
	"github.com/tailrace-cdc/tailrace/internal/ui/resultset"
	"github.com/tailrace-cdc/tailrace/sink/stage"
	"github.com/tailrace-cdc/tailrace/sink/warehouse"
)

func TestGoldenSQLOfTables(t *testing.T) {
	checkTables(t, openRecorded(t).session.Plan)
}

func TestGoldenSQLOfMigrations(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // The clock is fixed, since a dropped table is named after the day.
		w, staged := openRecorded(t), newStagingArea(t)
		must(t, w.Attach(t.Context(), staged.log, false))
		w.out.check(t, "setup")
		for i, change := range schemaChanges() {
			switch change.name {
			case "exclude_column_and_drop_table":
				w.session.ExcludeColumns = []string{"public.users.secret"}
			case "expire_dropped_tables":
				time.Sleep(8 * 24 * time.Hour)
			}
			w.sweptAt = time.Now() // A sweep takes the tables in any order.
			must(t, w.CatchUp(t.Context(), staged.commit(t, change.tables...)))
			for _, target := range w.migration.Changed {
				if target.Active() && (change.name == "add_column" || change.name == "drop_column") {
					w.out.addSteps(w.session.Plan, target)
				}
			}
			w.out.check(t, fmt.Sprintf("migration_%02d_%s", i+1, change.name))
		}
	})
}

func TestGoldenSQLOfBatches(t *testing.T) {
	w, staged, ctx := openRecorded(t), newStagingArea(t), t.Context()
	must(t, w.Attach(ctx, staged.log, false))
	w.out.Reset()
	table := sourceTable("1", "t", 1, sourceColumn(1, "id", envelope.Int64), sourceColumn(2, "body", envelope.Text), sourceColumn(3, "picture", envelope.Bytes))
	present := func(text string) envelope.Value { return envelope.Value{State: envelope.Present, Text: []byte(text)} }
	absent, seq := envelope.Value{State: envelope.Absent}, uint64(0)
	stage := func(op envelope.Op, row ...envelope.Value) stage.Manifest {
		seq++
		must(t, staged.writer.Write(ctx, &envelope.Change{Table: table, Op: op, Seq: seq, After: row, Origin: envelope.Origin{TimeMicros: time.Now().UnixMicro()}}))
		return staged.commit(t, table)
	}

	w.out.section("apply a snapshot")
	must(t, w.CatchUp(ctx, stage(envelope.Read, present("1"), present(strings.Repeat("x", 40_000)), present(`\x`+strings.Repeat("00", 40_000)))))
	w.out.section("show a batch in $live")
	must(t, w.Load(ctx, stage(envelope.Create, present("2"), present("small"), present(`\x00`))))
	w.out.check(t, "load")

	must(t, w.CatchUp(ctx, stage(envelope.Update, present("1"), absent, absent)))
	w.out.addSteps(w.session.Plan, w.migration.After()[0])
	w.out.check(t, "deduplicate_large_values")

	narrowed := *table
	narrowed.Columns, narrowed.Excluded = table.Columns[:2], []envelope.ExcludedColumn{{ID: 3, Name: "picture"}}
	w.session.ExcludeColumns = []string{"public.t.picture"}
	must(t, w.CatchUp(ctx, staged.commit(t, &narrowed)))
	w.out.check(t, "exclude_deduplicated_column")

	w.out.section("store and read the mirror's state")
	must(t, errors.Join(w.BackUpDefinition(ctx, `{"name":"it's \\ m"}`), w.Unfilled(ctx, nil)))
	readState(t, warehouse.Reader{Plan: w.session.Plan, Query: func(ctx context.Context, query string, to resultset.Writer) error {
		return runQuery(ctx, w.session.DB, query, to)
	}})
	w.out.section("drop the mirror")
	_, err := w.Drop(ctx, true)
	must(t, err)
	w.out.check(t, "operations")
}

// A recordedWarehouse runs its statements in DuckDB, and adds each to a transcript.
type recordedWarehouse struct {
	*Warehouse
	out transcript
}

func openRecorded(t *testing.T) *recordedWarehouse {
	w, err := Open(t.Context(), Config{Path: filepath.Join(t.TempDir(), "db.duckdb")}, "m", "file:///staging", time.Hour, slog.New(slog.DiscardHandler))
	must(t, err)
	r := &recordedWarehouse{Warehouse: w}
	must(t, w.Close())
	connector, err := w.session.DB.Driver().(driver.DriverContext).OpenConnector(w.cfg.Path + "?threads=1&autoinstall_known_extensions=false")
	must(t, err)
	w.session.DB = sql.OpenDB(recordingConnector{connector, r})
	t.Cleanup(func() { must(t, errors.Join(w.Close(), connector.(io.Closer).Close())) })
	return r
}

type recordingConnector struct {
	driver.Connector
	to *recordedWarehouse
}

func (c recordingConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	return recordingConn{conn, c.to}, err
}

// recordingConn hides the driver's shortcuts, so that every statement goes through Prepare.
type recordingConn struct {
	driver.Conn
	to *recordedWarehouse
}

func (c recordingConn) Prepare(statement string) (driver.Stmt, error) {
	c.to.out.add(strings.ReplaceAll(statement, filepath.Dir(c.to.cfg.Path), "/TEMP"))
	return c.Conn.Prepare(statement)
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
		if step.Rewrite != "" {
			s.section("the same step, for changes that come in several slices")
			s.add(step.Rewrite)
		}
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
