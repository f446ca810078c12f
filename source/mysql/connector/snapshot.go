package connector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/source/internal/snapshot"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// busyPause follows a snapshot that could not have its lock, and restartPause one that DDL has cut short.
const busyPause, restartPause = 5 * time.Second, time.Second

// errSnapshotAltered makes a snapshot start again. It is for DDL before the first row, or with no stream to follow.
var errSnapshotAltered = errors.New("it was altered during the snapshot")

// takeSnapshot declares the tables, and perhaps sends their rows. After a crash it is taken again.
func (t *task) takeSnapshot(ctx context.Context, withRows bool) error {
	t.Started()
	if err := t.rest(ctx, t.settings.Snapshot.Delay); err != nil {
		return err
	}
	snap, err := t.server.Snapshot(t.stop, t.captures)
	for ; errors.Is(err, binlog.ErrBusy); snap, err = t.server.Snapshot(t.stop, t.captures) {
		t.Logger.WarnContext(ctx, "the snapshot waits", "because", err, "retry_in", busyPause)
		if err := t.rest(ctx, busyPause); err != nil {
			return err
		}
	}
	if err != nil {
		return err
	}
	defer snap.Close()
	if err := t.followHiddenTo(t.stop, snap.At); err != nil {
		return err
	}
	begun, notifier := offsetAt(snap.At), t.emit.InitialNotifier()
	begun.Snapshot, t.unread = "INITIAL", nil
	if err := t.store(ctx, begun); err != nil {
		return err
	}
	t.Output.Unresumable()
	if err = notifier.Notify(ctx, "STARTED"); err == nil {
		err = t.declareAll(ctx, snap)
	}
	if err == nil {
		err = t.trackAll()
	}
	if err == nil && t.hidden.Encode() != t.stored.Hidden { // If the snapshot is cut short, the next one must know what was hidden.
		err = t.store(ctx, begun)
		t.Output.Unresumable()
	}
	if err == nil && withRows {
		err = t.readAll(ctx, snap, notifier)
	}
	t.busy = true
	if err != nil {
		return err
	}
	return t.endSnapshot(ctx, offsetAt(snap.At))
}

// endSnapshot stores the offset after a snapshot's records. The snapshot is complete unless it has left tables unread.
func (t *task) endSnapshot(ctx context.Context, after offset) error {
	t.busy = true
	if len(t.unread) == 0 {
		if err := t.emit.InitialNotifier().Notify(ctx, "COMPLETED"); err != nil {
			return err
		}
	}
	return t.store(ctx, after)
}

// declareAll starts the history afresh, with the statements that Debezium would.
func (t *task) declareAll(ctx context.Context, snap *binlog.Snapshot) error {
	tables, err := t.server.List(ctx, t.remembers)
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
		if !t.remembers(database) {
			continue
		}
		texts := []string{"DROP DATABASE IF EXISTS " + quoted, fmt.Sprintf("CREATE DATABASE %s CHARSET %s COLLATE %s", quoted, row[1], row[2]), "USE " + quoted}
		for _, table := range tables {
			if table.Database != database.Database {
				continue
			}
			d, err := t.server.Define(t.stop, table.Name)
			t.Alive()
			if errors.Is(err, binlog.ErrAltered) && t.captures(table.Name) {
				return fmt.Errorf("table %s: %w", table.Name, errSnapshotAltered)
			} else if err != nil && (!binlog.IsTablesOwn(err) || t.captures(table.Name)) {
				return err
			} else if err == nil {
				texts = append(texts, d.Text)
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
	for _, table := range snap.Tables { // which no statement names if its database is dropped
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
		err = t.announce(ctx, statements[i], effects[i], origin)
	}
	return err
}

func (t *task) readAll(ctx context.Context, snap *binlog.Snapshot, notifier debezium.Notifier) error {
	plan := &t.settings.Snapshot
	nameOf := func(l binlog.Listed) debezium.TableName { return tableName(l.Name) }
	for _, l := range snap.Tables {
		t.unread.remove(l.Name)
	}
	listed, err := debezium.InSnapshotOrder(t.settings, plan.Tables, snap.Tables, nameOf)
	if err != nil {
		return err
	}
	listed = slices.DeleteFunc(listed, func(l binlog.Listed) bool {
		query, given := plan.Queries[nameOf(l)]
		return given && query == ""
	})
	snap.Tables, snap.RowsPerSecond = listed, plan.RowsPerSecond
	t.Meter.Copying(snap.Estimates())
	defer t.Meter.Copied()

	tables, byDefinition, definitions, names := make([]*table, len(listed)), map[*envelope.Table]*table{}, []*envelope.Table{}, []string{}
	for i, l := range listed {
		warnOfTable(t.Logger, l.Name, t.schema.Tables[l.Name])
		if tables[i], err = t.compile(l.Name, t.schema.Tables[l.Name], false); err != nil {
			return err
		}
		byDefinition[tables[i].change.Table], definitions, names = tables[i], append(definitions, tables[i].change.Table), append(names, l.String())
	}
	if t.stored.Unread == "" { // A later snapshot has only some of the tables.
		if err := t.settings.CheckSecrets(definitions, t.Logger); err != nil {
			return err
		}
	}
	all := strings.Join(names, ",")
	if err := notifier.Notify(ctx, "DATA_COLLECTIONS_RESOLVED", "data_collections", all); err != nil {
		return err
	}
	marks := snapshot.Marker{Origin: snap.Origin, Deliver: func(c *envelope.Change) error { return t.emit.Change(ctx, byDefinition[c.Table].Table, c) }}
	for i, table := range tables {
		if err := notifier.Notify(ctx, "IN_PROGRESS", "current_collection_in_progress", names[i], "data_collections", all); err != nil {
			return err
		}
		marks.First = cmp.Or(marks.First, table.change.Table)
		rows, err := t.readTable(snap, listed[i].Name, table, &marks)
		switch gaveWay := errors.Is(err, binlog.ErrYielded) || (errors.Is(err, binlog.ErrAltered) && snap.Saw(listed[i].Name)); {
		case gaveWay && !plan.Stream:
			return fmt.Errorf("table %s: %w", names[i], errSnapshotAltered)
		case gaveWay:
			t.Logger.InfoContext(ctx, "the snapshot gave way to DDL, and the table is read once the stream has caught up", "table", names[i])
			t.unread.add(listed[i].Name)
			continue
		case err != nil:
			return fmt.Errorf("snapshot of table %s: %w", names[i], err)
		}
		t.Logger.InfoContext(ctx, "read", "table", names[i], "rows", rows)
		err = notifier.Notify(ctx, "TABLE_SCAN_COMPLETED", "scanned_collection", names[i], "data_collections", all, "total_rows_scanned", strconv.Itoa(rows), "status", "SUCCEEDED")
		if err != nil {
			return err
		}
	}
	if len(t.unread) > 0 {
		return marks.Flush()
	}
	return marks.Finish()
}

func (t *task) readTable(snap *binlog.Snapshot, name ddl.Name, table *table, marks *snapshot.Marker) (rows int, err error) {
	held := debezium.NewRowSpool(len(table.Key) == 0, func(row envelope.Row) error {
		t.Alive()
		return marks.Take(table.change.Table, row)
	})
	defer held.Close()
	err = snap.Read(t.stop, name, t.settings.Snapshot.Queries[tableName(name)], table.reader, func(row envelope.Row, err error) error {
		rows++
		if err != nil {
			table.change.After = row
			return table.blame(err)
		}
		t.Alive()
		return held.Add(row)
	})
	if err != nil {
		return rows, err
	}
	return rows, held.Flush()
}
