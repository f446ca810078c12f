package mirror

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
)

// sourceOptions returns the source's options that follow from the mirror's settings.
func (m *Mirror) sourceOptions() driver.SourceOptions {
	c := m.cfg
	return driver.SourceOptions{
		Mirror: c.Name, Tables: c.Tables, Schemas: c.Schemas, ExcludeTables: c.ExcludeTables, ExcludeColumns: c.ExcludeColumns, AllowColumns: c.AllowColumns,
		HashColumns: c.HashColumns, HashKey: m.hashKey, ComputeGenerated: c.computesGenerated(),
		Stored: m.stores, Publication: cmp.Or(c.Publication, slotPrefix+slug(c.Name)), External: c.Publication != "",
		Once: c.Once, Attach: c.attach, Admit: m.layout.Admit, WholeRows: m.layout.WholeRows, CopyConnections: c.CopyConnections, CopyRate: c.CopyRate,
		WidensDecimals: m.layout.WidensDecimals, Copying: c.Meter.SnapshotStarted, Unread: c.Meter.Unread, Logger: c.Logger,
	}
}

// commandOptions returns sourceOptions without a logger. A command leaves the warnings to the process that runs the
// mirror.
func (m *Mirror) commandOptions() driver.SourceOptions {
	opts := m.sourceOptions()
	opts.Logger = slog.New(slog.DiscardHandler)
	return opts
}

// replays reports whether the source can only replay the changes that it holds, and has no tables to select, snapshot or verify.
func (m *Mirror) replays() bool {
	_, isDatabase := m.source.(driver.Database)
	return m.source != nil && !isDatabase
}

// hasSlots reports whether the source retains its log in a slot for the mirror.
func (m *Mirror) hasSlots() bool {
	_, has := m.source.(driver.SlotSource)
	return has
}

// openSource connects to the source for a command.
func (m *Mirror) openSource(ctx context.Context) (driver.Conn, error) {
	if m.source == nil {
		return nil, errNoSource("so that it can be checked")
	}
	return m.source.Open(ctx, m.commandOptions())
}

// openDatabase connects to the source, which has to be a driver.Database.
func (m *Mirror) openDatabase(ctx context.Context, opts driver.SourceOptions) (driver.DatabaseConn, error) {
	db, isDatabase := m.source.(driver.Database)
	if !isDatabase {
		return nil, errNoSource("as the URL of the mirror's database")
	}
	return db.OpenDatabase(ctx, opts)
}

// previewTables returns the tables that a new mirror would get.
func (m *Mirror) previewTables(ctx context.Context) ([]*envelope.Table, error) {
	if m.source == nil {
		return nil, errNoSource("so that its tables can be read")
	}
	if m.hashKeyErr != nil {
		return nil, m.hashKeyErr
	}
	tables, err := m.source.Preview(ctx, m.sourceOptions())
	if err != nil {
		return nil, err
	}
	return m.shaped(tables), m.checkRules(tables, nil)
}

func errNoSource(why string) error {
	return fmt.Errorf("give --source too, %s (a mirror does not store its source's URL)", why)
}

// Probe connects to the source, and fails if the source cannot stream changes. It does not check the tables.
func (m *Mirror) Probe(ctx context.Context) error {
	conn, err := m.openSource(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if db, isDatabase := conn.(driver.DatabaseConn); isDatabase {
		return db.CheckServer(ctx)
	}
	return nil
}
