package connector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/source/internal/snapshot"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// busyPause follows a snapshot that could not get its lock, and restartPause follows one that DDL has interrupted.
const busyPause, restartPause = 5 * time.Second, time.Second

// errSnapshotAltered makes a snapshot start again. That is needed after DDL before the first row, and after any DDL if
// the connector does not stream.
var errSnapshotAltered = errors.New("it was altered during the snapshot")

// takeSnapshot records the tables' definitions, and sends their rows if withRows is set.
func (t *task) takeSnapshot(ctx context.Context, withRows bool) error {
	t.Started()
	if err := t.Wait(ctx, t.Settings().Snapshot.Delay); err != nil {
		return err
	}
	connections := t.Settings().Snapshot.Connections
	snap, err := t.server.Snapshot(t.Stop, t.captures, connections)
	for ; errors.Is(err, binlog.ErrBusy); snap, err = t.server.Snapshot(t.Stop, t.captures, connections) {
		t.Logger.WarnContext(ctx, "the snapshot waits", "because", err, "retry_in", busyPause)
		if err := t.Wait(ctx, busyPause); err != nil {
			return err
		}
	}
	if err != nil {
		return err
	}
	defer snap.Close()
	snap.LogIfFewer(ctx, t.Logger, connections)
	if err := t.followHiddenTo(t.Stop, snap.At); err != nil {
		return err
	}
	begun := offsetAt(snap.At)
	begun.Snapshot, t.unread, t.partial = "INITIAL", nil, nil
	if err := t.BeginSnapshot(ctx, t.withState(begun)); err != nil {
		return err
	}
	err = t.declareAll(ctx, snap)
	if err == nil {
		err = t.trackAll()
	}
	// If the snapshot is interrupted, the next one must know which columns were hidden.
	if err == nil && t.hidden.Encode() != t.Stored.Hidden {
		err = t.StoreInSnapshot(ctx, t.withState(begun))
	}
	if err == nil && withRows {
		err = t.readAll(ctx, snap, true)
	}
	t.Busy = true
	if err != nil {
		return err
	}
	return t.endSnapshot(ctx, offsetAt(snap.At))
}

// endSnapshot stores the offset after a snapshot's records. The snapshot is complete unless it has left tables unread.
func (t *task) endSnapshot(ctx context.Context, after offset) error {
	outcome := debezium.Completed
	if len(t.unread) > 0 {
		outcome = debezium.Unfinished
	}
	return t.EndSnapshot(ctx, outcome, t.withState(after))
}

// declareAll starts the schema history afresh, with the statements that Debezium would write.
func (t *task) declareAll(ctx context.Context, snap *binlog.Snapshot) error {
	tables, err := t.server.List(ctx, t.keepsDDL)
	if err = cmp.Or(err, t.err); err != nil {
		return err
	}
	t.schema = newSchema(t.server, t.schema.history)
	statements := []*ddl.Statement{t.schema.parse("", t.server.Defaults())}
	for _, table := range tables {
		statements = append(statements, t.schema.parse(table.Database, "DROP TABLE IF EXISTS "+table.SQL()))
	}
	databases, err := t.server.Query(ctx, "SELECT schema_name, default_character_set_name, default_collation_name FROM information_schema.schemata ORDER BY 1")
	if err != nil {
		return err
	}
	for _, row := range databases {
		database, quoted := t.server.Session("").Fold(ddl.Name{Database: row[0]}), ddl.Quote(row[0])
		if !t.keepsDDL(database) {
			continue
		}
		texts := []string{"DROP DATABASE IF EXISTS " + quoted, fmt.Sprintf("CREATE DATABASE %s CHARSET %s COLLATE %s", quoted, row[1], row[2]), "USE " + quoted}
		for _, table := range tables {
			if table.Database != database.Database {
				continue
			}
			d, err := t.server.ReadDefinition(t.Stop, table.Name)
			t.Alive()
			switch {
			case err == nil:
				texts = append(texts, d.Text)
			case errors.Is(err, binlog.ErrAltered) && t.captures(table.Name):
				return fmt.Errorf("table %s: %w", table.Name, errSnapshotAltered)
			case !binlog.IsTableError(err) || t.captures(table.Name):
				return err
			}
		}
		for _, text := range texts {
			statements = append(statements, t.schema.parse(database.Database, text))
		}
	}
	if err := snap.Advance(ctx); err != nil {
		return err
	}
	altered := snap.Named()
	for _, table := range snap.Tables { // No statement names a table whose database is dropped.
		if _, listed := slices.BinarySearchFunc(tables, table.Name, binlog.Listed.Compare); !listed || snap.Saw(table.Name) {
			altered = append(altered, table.Name)
		}
	}
	if i := slices.IndexFunc(altered, t.captures); i >= 0 {
		return fmt.Errorf("table %s: %w", altered[i], errSnapshotAltered)
	}
	// Any other table that was altered meanwhile stays unknown.
	statements = slices.DeleteFunc(statements, func(s *ddl.Statement) bool {
		return s.Verb() == "CREATE" && slices.ContainsFunc(ddl.NewCatalog().Apply(s), func(e ddl.Effect) bool { return e.Table != nil && snap.Saw(e.Name) })
	})
	effects, err := t.schema.declare(ctx, snap.At, statements...)
	origin := snap.Origin
	origin.Snapshot = envelope.InSnapshot
	for i := 0; err == nil && i < len(statements); i++ {
		err = t.sendSchemaChanges(ctx, statements[i], effects[i], origin)
	}
	return err
}

// readAll sends the rows of a snapshot's tables. A table whose read has to yield to DDL stays among the unread tables.
// isFirst is false for a later snapshot, which has only those.
func (t *task) readAll(ctx context.Context, snap *binlog.Snapshot, isFirst bool) error {
	plan := &t.Settings().Snapshot
	nameOf := func(l binlog.Listed) debezium.TableName { return tableName(l.Name) }
	listed, err := debezium.InSnapshotOrder(t.Settings(), plan.Tables, slices.Clone(snap.Tables), nameOf)
	if err != nil {
		return err
	}
	listed = slices.DeleteFunc(listed, func(l binlog.Listed) bool { return plan.Skips(nameOf(l)) })
	t.unread.replace(snap.Tables, listed)
	t.partial = slices.DeleteFunc(t.partial, func(p partialTable) bool { return !t.unread.has(p.Name) })
	snap.Tables, snap.RowsPerSecond, snap.ByPartition = listed, plan.RowsPerSecond, true

	tables, compiled := make([]*table, len(listed)), make([]*debezium.Table, len(listed))
	definitions, names := make([]*envelope.Table, len(listed)), make([]string, len(listed))
	for i, l := range listed {
		warnOfEngine(t.Logger, l.Name, t.schema.Tables[l.Name])
		if tables[i], err = t.compile(l.Name, t.schema.Tables[l.Name], false); err != nil {
			return err
		}
		compiled[i], definitions[i], names[i] = tables[i].Table, tables[i].change.Table, l.String()
	}
	if isFirst {
		if err := t.Settings().CheckHidingPatterns(definitions, t.Logger); err != nil {
			return err
		}
	}
	if err := t.NotifyTables(ctx, names); err != nil {
		return err
	}

	scan := debezium.NewScan(compiled)
	scan.Estimates, scan.InProgressNames, scan.CompletedNames = snap.Estimates(), names, names
	marks := snapshot.Marker{Origin: snap.Origin, First: scan.First()}
	marks.Deliver = func(c *envelope.Change) error { return t.SendRow(ctx, scan, c) }
	if len(listed) > 0 && t.partial.has(listed[0].Name) {
		marks.First = nil
	}
	scan.Read = func(i int) (int, error) {
		name := listed[i].Name
		rows, err := t.readTable(ctx, snap, name, tables[i], &marks)
		switch yielded := errors.Is(err, binlog.ErrYielded) || (errors.Is(err, binlog.ErrAltered) && snap.Saw(name)); {
		case err == nil:
			t.markRead(name)
			return rows, nil
		case !yielded:
			return rows, err
		case !plan.Stream:
			return rows, errSnapshotAltered
		}
		t.Logger.InfoContext(ctx, "the snapshot yielded to DDL, and the table is read once streaming has caught up", "table", names[i])
		return rows, debezium.ErrTablePostponed
	}
	scan.Finish = func() error {
		if len(t.unread) > 0 { // A later snapshot sends the last row.
			return marks.Flush()
		}
		return marks.Finish()
	}
	return t.RunScan(ctx, scan)
}

// readTable sends the rows of one table that have not been sent, and returns how many it has read.
func (t *task) readTable(ctx context.Context, snap *binlog.Snapshot, name ddl.Name, table *table, marks *snapshot.Marker) (rows int, err error) {
	scan, err := snap.NewScan(t.Stop, name, t.Settings().Snapshot.Queries[tableName(name)], table.reader)
	if err != nil {
		return 0, err
	}
	progress := t.trackProgress(ctx, name, table, scan)
	held := debezium.NewRowSpool(len(table.Key) == 0, func(row envelope.Row) error {
		t.Alive()
		if err := marks.Take(table.change.Table, row); err != nil {
			return err
		}
		return progress.rowTaken(ctx)
	})
	defer held.Close()
	err = scan.Read(t.Stop, func(row envelope.Row, err error) error {
		rows++
		if err != nil {
			table.change.After = row
			return table.nameRow(err)
		}
		t.Alive()
		return held.Add(row)
	})
	if errors.Is(err, binlog.ErrAltered) {
		progress.mark()
	}
	if err != nil {
		return rows, err
	}
	return rows, held.Flush()
}
