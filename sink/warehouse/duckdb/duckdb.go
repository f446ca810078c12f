// Package duckdb keeps a mirror in a DuckDB file. The process itself loads and applies the batches, which Snowpipe and
// a Snowflake task do in Snowflake. Its Go API is not promised.
package duckdb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/sink/stage"
	"github.com/tailrace-cdc/tailrace/sink/warehouse"
)

// Warehouse is a DuckDB file, held open for one mirror.
type Warehouse struct {
	session warehouse.Session
	cfg     Config
	memory  *memoryLimit // nil if the user has set a limit
	scratch string       // a folder for the file being loaded
	server  *queryServer
	logger  *slog.Logger

	log *stage.Log
	// downloads counts the files that have been in the scratch folder.
	downloads int

	applied int64
	layout  int64                       // the layout that tables is for; 0 until the first batch
	tables  map[string]*warehouse.Table // the active tables, by lineage
	// migration is the last migration that was committed.
	migration warehouse.Migration
	sweptAt   time.Time
	unions    warehouse.Unions

	warehouse.Heartbeat
	// completeMicros is the latest time that the status view has been given.
	completeMicros int64

	// The table "pending", which $live reads, holds the batches up to liveBatch. Their size is pendingBytes.
	liveBatch, pendingBytes int64
}

// Open opens or creates the file. Until Close, it also answers other processes' queries of the file.
func Open(ctx context.Context, cfg Config, opts driver.TargetOptions) (*Warehouse, error) {
	if err := os.MkdirAll(filepath.Dir(cfg.Path), 0o750); err != nil {
		return nil, fmt.Errorf("make the target's folder: %w", err)
	}
	if err := createFile(ctx, cfg); err != nil {
		return nil, err
	}
	cfg.smallBlocks = false // DuckDB shares a file within a process only among connections with the same options.
	w := &Warehouse{cfg: cfg, scratch: cfg.Path + ".load", logger: opts.Logger}
	if cfg.MemoryLimit == "" {
		var err error
		if w.memory, err = newMemoryLimit(ctx); err != nil {
			return nil, err
		}
	}
	if err := w.open(ctx); err != nil {
		return nil, err
	}
	if err := os.RemoveAll(w.scratch); err != nil { // A process that was killed may have left files there.
		return nil, errors.Join(err, w.Close())
	}
	var database string
	if err := w.session.DB.QueryRowContext(ctx, "SELECT current_database()").Scan(&database); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	smallBlocks, err := w.hasSmallBlocks(ctx)
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	if w.memory != nil {
		w.memory.smallBlocks = smallBlocks
	}
	w.session.Plan = warehouse.Plan{
		Dialect: dialect{}, Database: dialect{}.Quote(database), Mirror: opts.Mirror, Stage: opts.Stage, Due: "temp.main.due", Retention: opts.ChangesRetention,
		ExcludeColumns: opts.ExcludeColumns, HashColumns: opts.HashColumns, Shape: opts.Shape,
		Portable: true, BoundedMemory: true, LiveAsText: smallBlocks, Deduplicate: map[string][]int{},
	}
	return w, nil
}

// open opens and locks the file. The file's write-ahead log may have been written under a raised memory limit, so the
// highest limit applies until the first batch.
func (w *Warehouse) open(ctx context.Context) error {
	cfg := w.cfg
	if w.memory != nil {
		cfg.MemoryLimit = formatMemory(w.memory.ceiling)
	}
	var db *sql.DB
	err := whileLocked(ctx, func() (err error) {
		db, err = openFile(ctx, cfg, "read_write")
		return err
	})
	if err != nil {
		return err
	}
	w.session.DB = db
	if w.server, err = serveQueries(ctx, db, cfg.Path); err != nil {
		w.logger.WarnContext(ctx, "tailrace sql cannot reach this file while the mirror runs", "error", err)
	}
	return nil
}

// Close releases the file.
func (w *Warehouse) Close() error {
	if w.server != nil {
		w.server.close()
		w.server = nil
	}
	return errors.Join(os.RemoveAll(w.scratch), w.session.DB.Close())
}

// Attach creates the mirror's own objects, and ties them to the mirror's log.
func (w *Warehouse) Attach(ctx context.Context, log *stage.Log, resnapshot bool) error {
	w.log = log
	pending := "CREATE TABLE IF NOT EXISTS " + w.session.Own("pending") + " " + stagedColumns
	if err := w.session.Run(ctx, slices.Concat([]string{w.session.CreateSchema()}, w.session.Setup(), []string{pending})...); err != nil {
		return err
	}
	if err := w.session.Bind(ctx, log, resnapshot); err != nil {
		return err
	}
	state, err := w.session.State(ctx)
	w.applied = state.Applied
	if err != nil || len(w.session.ExcludeColumns) == 0 {
		return err
	}
	return w.checkpoint(ctx) // The last run may have ended between an erasure and its checkpoint.
}

// BackUpDefinition stores a copy of the mirror's definition in the file.
func (w *Warehouse) BackUpDefinition(ctx context.Context, definition string) error {
	return w.session.BackUpDefinition(ctx, definition)
}

// Check reports why the tables cannot be mirrored here, if they cannot.
func (w *Warehouse) Check(ctx context.Context, tables []*envelope.Table, snapshotComing bool) error {
	return w.session.Check(ctx, tables, snapshotComing)
}

// Unfilled reports the values that the tables lack, if they lack any.
func (w *Warehouse) Unfilled(ctx context.Context, tables []*envelope.Table) error {
	return w.session.Unfilled(ctx, tables)
}

// Applied returns the last batch that the tables reflect.
func (w *Warehouse) Applied() int64 { return w.applied }

// Lost returns the lineages whose tables have been found dropped.
func (w *Warehouse) Lost() []string { return w.migration.Lost() }

// Quarantined reports the union views that are out of date. Nothing in DuckDB keeps a table from changing.
func (w *Warehouse) Quarantined() error { return w.unions.Problem() }

// Drop drops everything that the mirror created, if data is set. Otherwise it does nothing, since nothing in a DuckDB
// file runs or costs anything by itself.
func (w *Warehouse) Drop(ctx context.Context, data bool) ([]string, error) {
	if !data {
		return nil, nil
	}
	return w.session.DropTables(ctx, "DROP SCHEMA IF EXISTS "+w.session.Schema()+" CASCADE")
}

// Refresh is the same as CatchUp, since only this process applies batches.
func (w *Warehouse) Refresh(ctx context.Context, latest stage.Manifest) error {
	return w.CatchUp(ctx, latest)
}
