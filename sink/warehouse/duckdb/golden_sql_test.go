//go:build cgo

package duckdb

import (
	"context"
	"database/sql"
	sqldriver "database/sql/driver"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/ui/resultset"
	"github.com/tailrace-cdc/tailrace/sink/stage"
	"github.com/tailrace-cdc/tailrace/sink/warehouse"
	"github.com/tailrace-cdc/tailrace/sink/warehouse/warehousetest"
)

func TestGoldenSQLOfTables(t *testing.T) {
	warehousetest.CheckTables(t, openRecorded(t).session.Plan)
}

func TestGoldenSQLOfMigrations(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // The clock is fixed, since a dropped table is named after the day.
		w, staged := openRecorded(t), warehousetest.NewStagingArea(t)
		must(t, w.Attach(t.Context(), staged.Log, false))
		w.out.Check(t, "setup")
		for i, change := range warehousetest.SchemaChanges() {
			switch change.Name {
			case "exclude_column_and_drop_table":
				w.session.ExcludeColumns = []string{"public.users.secret"}
			case "expire_dropped_tables":
				time.Sleep(8 * 24 * time.Hour)
			}
			w.sweptAt = time.Now() // A sweep takes the tables in any order.
			must(t, w.CatchUp(t.Context(), staged.Commit(t, change.Tables...)))
			for _, table := range w.migration.Changed {
				if table.Active() && (change.Name == "add_column" || change.Name == "drop_column") {
					w.out.AddSteps(w.session.Plan, table)
				}
			}
			w.out.Check(t, fmt.Sprintf("migration_%02d_%s", i+1, change.Name))
		}
	})
}

func TestGoldenSQLOfBatches(t *testing.T) {
	w, staged, ctx := openRecorded(t), warehousetest.NewStagingArea(t), t.Context()
	must(t, w.Attach(ctx, staged.Log, false))
	w.out.Reset()
	table := warehousetest.Table("1", "t", 1, warehousetest.Column(1, "id", envelope.Int64), warehousetest.Column(2, "body", envelope.Text), warehousetest.Column(3, "picture", envelope.Bytes))
	present := func(text string) envelope.Value { return envelope.Value{State: envelope.Present, Text: []byte(text)} }
	absent, seq := envelope.Value{State: envelope.Absent}, uint64(0)
	stage := func(op envelope.Op, row ...envelope.Value) stage.Manifest {
		seq++
		must(t, staged.Writer.Write(ctx, &envelope.Change{Table: table, Op: op, Seq: seq, After: row, Origin: envelope.Origin{TimeMicros: time.Now().UnixMicro()}}))
		return staged.Commit(t, table)
	}

	w.out.Section("apply a snapshot")
	must(t, w.CatchUp(ctx, stage(envelope.Read, present("1"), present(strings.Repeat("x", 40_000)), present(`\x`+strings.Repeat("00", 40_000)))))
	w.out.Section("show a batch in $live")
	must(t, w.Load(ctx, stage(envelope.Create, present("2"), present("small"), present(`\x00`))))
	w.out.Check(t, "load")

	must(t, w.CatchUp(ctx, stage(envelope.Update, present("1"), absent, absent)))
	w.out.AddSteps(w.session.Plan, w.migration.ActiveTables()[0])
	w.out.Check(t, "deduplicate_large_values")

	narrowed := *table
	narrowed.Columns, narrowed.Excluded = table.Columns[:2], []envelope.ExcludedColumn{{ID: 3, Name: "picture"}}
	w.session.ExcludeColumns = []string{"public.t.picture"}
	must(t, w.CatchUp(ctx, staged.Commit(t, &narrowed)))
	w.out.Check(t, "exclude_deduplicated_column")

	w.out.Section("store and read the mirror's state")
	must(t, errors.Join(w.BackUpDefinition(ctx, `{"name":"it's \\ m"}`), w.Unfilled(ctx, nil)))
	warehousetest.ReadState(t, warehouse.Reader{Plan: w.session.Plan, Query: func(ctx context.Context, query string, to resultset.Writer) error {
		return runQuery(ctx, w.session.DB, query, to)
	}})
	w.out.Section("drop the mirror")
	_, err := w.Drop(ctx, true)
	must(t, err)
	w.out.Check(t, "operations")
}

// A recordedWarehouse runs its statements in DuckDB, and adds each to a transcript.
type recordedWarehouse struct {
	*Warehouse
	out warehousetest.Transcript
}

func openRecorded(t *testing.T) *recordedWarehouse {
	w, err := Open(t.Context(), Config{Path: filepath.Join(t.TempDir(), "db.duckdb")}, driver.TargetOptions{Mirror: "m", Stage: "file:///staging", ChangesRetention: time.Hour, Logger: slog.New(slog.DiscardHandler)})
	must(t, err)
	r := &recordedWarehouse{Warehouse: w}
	must(t, w.Close())
	connector, err := w.session.DB.Driver().(sqldriver.DriverContext).OpenConnector(w.cfg.Path + "?threads=1&autoinstall_known_extensions=false")
	must(t, err)
	w.session.DB = sql.OpenDB(recordingConnector{connector, r})
	t.Cleanup(func() { must(t, errors.Join(w.Close(), connector.(io.Closer).Close())) })
	return r
}

type recordingConnector struct {
	sqldriver.Connector
	to *recordedWarehouse
}

func (c recordingConnector) Connect(ctx context.Context) (sqldriver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	return recordingConn{conn, c.to}, err
}

// recordingConn hides the driver's shortcuts, so that every statement goes through Prepare.
type recordingConn struct {
	sqldriver.Conn
	to *recordedWarehouse
}

func (c recordingConn) Prepare(statement string) (sqldriver.Stmt, error) {
	c.to.out.Add(strings.ReplaceAll(statement, filepath.Dir(c.to.cfg.Path), "/TEMP"))
	return c.Conn.Prepare(statement)
}
