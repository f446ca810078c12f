package duckdb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/sink/stage"
	"github.com/tailrace-cdc/tailrace/sink/warehouse"
)

const (
	// A backlog is applied in transactions of about this size.
	groupBytes   = 32 << 20
	groupBatches = 500
	// maxPendingBytes keeps $live quick. Past this size, the pending batches are applied without waiting for the
	// interval.
	maxPendingBytes = 64 << 20
	// sweepInterval is how often expired rows are deleted from the $changes of tables that get no new changes.
	sweepInterval = time.Hour
)

// Load makes $live reflect every batch up to the latest.
func (w *Warehouse) Load(ctx context.Context, latest stage.Manifest) error {
	for w.liveBatch < latest.Batch || w.layout != latest.Layout {
		if w.layout != latest.Layout {
			return w.CatchUp(ctx, latest)
		}
		group, size, err := w.readGroup(ctx, w.liveBatch+1, latest.Batch)
		if w.pendingBytes += size; err == nil && w.pendingBytes > maxPendingBytes {
			return w.CatchUp(ctx, latest)
		}
		if err == nil {
			err = w.transact(ctx, func(tx *sql.Tx) error { return w.load(ctx, tx, w.session.Own("pending"), group) })
		}
		if err == nil {
			w.liveBatch += int64(len(group))
		} else if err := w.prepareRetry(ctx, err, w.liveBatch+1); err != nil {
			return err
		}
	}
	return nil
}

// CatchUp applies every batch up to the latest.
func (w *Warehouse) CatchUp(ctx context.Context, latest stage.Manifest) error {
	for w.applied < latest.Batch || w.layout != latest.Layout || time.Since(w.sweptAt) > sweepInterval {
		next := max(w.applied+1, latest.Copy)
		group, _, err := w.readGroup(ctx, next, latest.Batch)
		if err == nil {
			err = w.apply(ctx, latest, group)
		}
		if err != nil {
			if err := w.prepareRetry(ctx, err, next); err != nil {
				return err
			}
		}
	}
	w.pendingBytes = 0
	return w.recordIdle(ctx)
}

// prepareRetry handles a failure to load or apply the batches from first on. It removes the cause and returns nil, or
// else returns an error that explains the failure.
func (w *Warehouse) prepareRetry(ctx context.Context, err error, first int64) error {
	switch {
	case errors.Is(err, errOversized):
		w.layout = 0 // The next attempt migrates first.
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%w: a file that has not been applied is gone from the staging area: %w", envelope.ErrNeedsSnapshot, err)
	case outOfMemory.MatchString(err.Error()):
		return w.raiseMemoryLimit(ctx, first)
	default:
		return fmt.Errorf("apply the batches from %d on: %w", first, err)
	}
}

// readGroup returns the manifests for one transaction, which all have the same layout, and the size of their files.
func (w *Warehouse) readGroup(ctx context.Context, first, last int64) (group []stage.Manifest, size int64, err error) {
	for n := first; n <= last && size < groupBytes && len(group) < groupBatches; n++ {
		m, err := w.log.Manifest(ctx, n)
		if err != nil {
			return nil, 0, err
		}
		if n > first && m.Layout == n {
			break
		}
		group, size = append(group, m), size+m.Bytes()
	}
	return group, size, nil
}

// apply applies a group of batches in one transaction. The group is empty if latest has been applied already. DuckDB's
// DDL is transactional, so a migration commits together with the rows.
func (w *Warehouse) apply(ctx context.Context, latest stage.Manifest, group []stage.Manifest) (err error) {
	last := latest
	if len(group) > 0 {
		last = group[len(group)-1]
	}
	migration, tables, liveBatch := w.migration, w.tables, max(w.liveBatch, last.Batch)
	sweeping := time.Since(w.sweptAt) > sweepInterval
	migrating := last.Layout != w.layout || (sweeping && w.session.HasExpiredTable(migration, time.Now()))
	before := []string{fmt.Sprintf("DELETE FROM %s WHERE batch <= %d", w.session.Own("pending"), last.Batch)}
	if migrating {
		if migration, before, err = w.prepare(ctx, last.LayoutStart()); err != nil {
			return err
		}
		tables, liveBatch = map[string]*warehouse.Table{}, last.Batch
		columns := 0
		for _, t := range migration.ActiveTables() {
			tables[t.Lineage], columns = t, columns+len(t.Columns)
		}
		if w.memory != nil {
			w.memory.columns = columns
			before = append(before, w.memory.statement())
		}
	}
	err = w.transact(ctx, func(tx *sql.Tx) error {
		setup := slices.Concat(before, []string{"CREATE TEMP TABLE loaded " + stagedColumns, "CREATE TEMP TABLE sizes " + warehouse.SizeColumns})
		if err := run(ctx, tx, setup...); err != nil {
			return err
		}
		if err := w.load(ctx, tx, "temp.main.loaded", group); err != nil {
			return err
		}
		if migrating && len(group) > 0 {
			if err := w.applySnapshots(ctx, tx, migration, group[0]); err != nil {
				return err
			}
		}
		if err := w.measure(ctx, tx, migration, group); err != nil {
			return err
		}
		if err := w.runSteps(ctx, tx, tables, group, sweeping); err != nil {
			return err
		}
		if err := run(ctx, tx, w.recordProgress(migration, group)...); err != nil {
			return err
		}
		return run(ctx, tx, fmt.Sprintf("UPDATE %s SET applied = %d", w.session.Own("state"), last.Batch),
			"DROP VIEW IF EXISTS temp.main.due", "DROP TABLE temp.main.loaded", "DROP TABLE temp.main.sizes")
	})
	if err != nil {
		return err
	}
	if migrating {
		w.afterMigration(ctx, migration)
	}
	if w.applied < last.Copy {
		w.logger.InfoContext(ctx, "the snapshot is in the target, and can be queried", "tables", len(tables))
	}
	w.applied, w.liveBatch, w.layout, w.tables = last.Batch, liveBatch, last.Layout, tables
	w.completeMicros = max(w.completeMicros, last.CompleteMicros)
	if sweeping {
		w.sweptAt = time.Now()
	}
	if migrating && migration.Erases {
		return w.checkpoint(ctx)
	}
	return nil
}

// errOversized rolls back a transaction that has to wait for a column to be deduplicated.
var errOversized = errors.New("an update leaves out a value that is too large to repeat in $changes")

// measure lists the sizes of the values that are absent from the loaded rows. If it returns errOversized, it has told
// the next migration which columns to deduplicate.
func (w *Warehouse) measure(ctx context.Context, tx *sql.Tx, m warehouse.Migration, group []stage.Manifest) (outcome error) {
	var contents stage.Contents
	for _, manifest := range group {
		contents.Add(manifest.Contents)
	}
	for _, t := range m.ActiveTables() {
		partial := slices.ContainsFunc(contents.Tables, func(a stage.Activity) bool { return a.Lineage == t.Lineage && a.Partial > 0 })
		if !partial {
			continue
		}
		ids, err := w.session.Measure(ctx, tx, t, "temp.main.loaded", "temp.main.sizes")
		if err != nil {
			return err
		}
		for _, id := range ids {
			if !slices.Contains(w.session.Deduplicate[t.Lineage], id) {
				w.session.Deduplicate[t.Lineage], outcome = append(w.session.Deduplicate[t.Lineage], id), errOversized
			}
		}
	}
	return outcome
}

// afterMigration records and logs a migration that has been committed.
func (w *Warehouse) afterMigration(ctx context.Context, m warehouse.Migration) {
	w.migration = m
	clear(w.session.Deduplicate)
	w.session.Report(ctx, m, w.logger)
	w.unions.Update(ctx, w.session, m, w.logger)
}

// checkpoint empties the write-ahead log, which may hold the values of a column that has just been erased.
func (w *Warehouse) checkpoint(ctx context.Context) error {
	for {
		switch err := w.session.Run(ctx, "CHECKPOINT"); {
		case err == nil:
			return nil
		case !outOfMemory.MatchString(err.Error()):
			return fmt.Errorf("erase excluded values from DuckDB's write-ahead log: %w", err)
		}
		if err := w.raiseMemoryLimit(ctx, w.applied); err != nil {
			return err
		}
	}
}

// prepare returns the migration to the layout that begins with the manifest first, and all of its statements.
func (w *Warehouse) prepare(ctx context.Context, first stage.Manifest) (warehouse.Migration, []string, error) {
	_, m, err := w.session.Prepare(ctx, w.log, first)
	if err == nil {
		err = w.session.LeaveUnions(ctx, m)
	}
	statements := append(w.session.BeginMigration(m), "DELETE FROM "+w.session.Own("pending"))
	for _, statement := range w.session.Alter(m) {
		statements = append(statements, statement.SQL)
	}
	return m, append(statements, w.session.EndMigration(m)...), err
}

func (w *Warehouse) transact(ctx context.Context, work func(*sql.Tx) error) error {
	tx, err := w.session.DB.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := work(tx); err != nil {
		return err
	}
	return tx.Commit()
}

func run(ctx context.Context, tx *sql.Tx, statements ...string) error {
	for _, statement := range statements {
		if _, err := tx.ExecContext(ctx, statement); err != nil {
			return warehouse.StatementFailed(statement, err)
		}
	}
	return nil
}
