package connector

import (
	"context"
	"maps"
	"slices"

	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// In debezium.HiddenColumns, a table's ID is its name. An online migration tool swaps a table for an altered copy. That
// counts as an ALTER of the table, so the name keeps its hidden columns.

func tableName(name ddl.Name) debezium.TableName {
	return debezium.TableName{Schema: name.Database, Name: name.Table}
}

func sourceTable(name ddl.Name, d *ddl.Table) debezium.SourceTable {
	table, key := debezium.SourceTable{ID: name.SQL(), TableName: tableName(name)}, d.Identity()
	for i, c := range d.Columns {
		inKey := slices.ContainsFunc(key, func(column string) bool { return d.Find(column) == i })
		column := debezium.SourceColumn{Name: c.Name, InKey: inKey, Character: c.HoldsText()}
		for _, input := range c.Inputs {
			if at := d.Find(input); at >= 0 {
				column.Inputs = append(column.Inputs, at)
			}
		}
		table.Columns = append(table.Columns, column)
	}
	return table
}

// track passes table definitions to HiddenColumns. followed is set if the connector has seen every statement that led
// to them.
func (t *task) track(followed bool, tables ...debezium.SourceTable) error {
	for _, table := range tables {
		if err := t.hidden.DropMissing(table, followed); err != nil {
			return err
		}
	}
	return t.hidden.Track(tables...)
}

// trackAll tracks every captured table that the schema has.
func (t *task) trackAll() error { return t.trackDefinitions(t.schema.Tables) }

// trackDefinitions tracks the captured ones among the given tables. It compiles each, so that a hidden column in a key
// stops the connector at its start, and not at the table's next change.
func (t *task) trackDefinitions(definitions map[ddl.Name]*ddl.Table) error {
	if !t.hidden.Active() {
		return nil
	}
	names := slices.DeleteFunc(slices.SortedFunc(maps.Keys(definitions), ddl.Name.Compare), func(name ddl.Name) bool { return !t.captures(name) })
	tables := make([]debezium.SourceTable, len(names))
	for i, name := range names {
		tables[i] = sourceTable(name, definitions[name])
	}
	if err := t.track(false, tables...); err != nil {
		return err
	}
	for _, name := range names {
		if _, err := t.compile(name, definitions[name], true); err != nil {
			return err
		}
	}
	return nil
}

// followHidden applies the effects of a statement to the hidden columns.
func (t *task) followHidden(effects []ddl.Effect) error {
	isCopy := func(name ddl.Name) bool { return name.IsScratch() && !t.captures(name) }
	for _, e := range effects {
		id, followed := e.Name.SQL(), true
		switch {
		case e.Kind == ddl.Dropped:
			t.hidden.Drop(id)
		case isCopy(e.Name):
			t.hidden.RenameInCopy(id, e.Renames)
			continue
		case e.Kind == ddl.Renamed && isCopy(e.From):
			t.hidden.ReplaceWithCopy(id, e.From.SQL())
			followed = false
		case e.Kind == ddl.Renamed:
			t.hidden.RenameTable(e.From.SQL(), id)
		case e.Kind == ddl.Created:
			t.hidden.Drop(id)
		}
		t.hidden.RenameColumns(id, t.hidden.MatchCase(id, e.Renames))
		if e.Table == nil || !t.captures(e.Name) {
			continue
		}
		if err := t.track(followed, sourceTable(e.Name, e.Table)); err != nil {
			return err
		}
	}
	return nil
}

// followHiddenTo applies to the hidden columns the DDL between the stored offset and a new snapshot, as far as the
// binlog still has that DDL.
func (t *task) followHiddenTo(ctx context.Context, at binlog.Position) error {
	if t.Stored.Hidden == "" {
		return nil
	}
	stream, err := t.server.Follow(ctx, t.Stored.position(), binlog.StreamOptions{})
	if err == nil {
		defer stream.Close()
		defer context.AfterFunc(ctx, stream.Close)()
	}
	for err == nil && stream.Reached() < at.LSN() {
		var e *binlog.Event
		if e, err = stream.Next(ctx); err == nil && e.Kind == binlog.Statement {
			err = t.followHidden(slices.DeleteFunc(ddl.NewCatalog().Apply(e.Statement), func(e ddl.Effect) bool {
				return e.Kind == ddl.Created && t.hidden.Knows(e.Name.SQL()) // MySQL logs a CREATE TABLE IF NOT EXISTS that does nothing.
			}))
		}
		t.Alive()
	}
	if binlog.IsGap(err) {
		return nil
	}
	return err
}
