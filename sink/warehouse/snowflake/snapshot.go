package snowflake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/sink/stage"
	"github.com/tailrace-cdc/tailrace/sink/warehouse"
)

// A step's rows are sorted together, so a larger step prunes better, and keeps a larger warehouse busy. A smaller step
// loses less to a timeout. So the size doubles after a quick step, and halves after one that has timed out.
const (
	firstStepBytes, largestStepBytes = 1 << 30, 64 << 30
	quickStep                        = 2 * time.Minute
)

// A snapshotLoader fills the loading tables from one batch. How far a table has come follows from its count of rows.
type snapshotLoader struct {
	*Warehouse
	batch stage.Manifest
	// existing has the loading tables that were there at the start, and ledger has the rows of warehouse.LedgerTable.
	existing []string
	ledger   map[string]string

	stepBytes int64
	timedOut  bool
}

// prepareLoaded returns the migration to a layout, once the loading tables that it needs are complete. Loading may take
// hours, in which users create tables and attach policies, so the migration is planned again afterwards.
func (w *Warehouse) prepareLoaded(ctx context.Context, first stage.Manifest) (warehouse.Inventory, warehouse.Migration, error) {
	for loaded := map[string]bool{}; ; {
		found, m, err := w.session.Prepare(ctx, w.log, first)
		loads := slices.DeleteFunc(w.script.SnapshotLoads(m), func(l warehouse.SnapshotLoad) bool { return loaded[l.Table.Loading] })
		if err != nil || len(loads) == 0 {
			return found, m, err
		}
		if err := w.loadSnapshot(ctx, w.script.LoadTables(found), first.Batch, loads); err != nil {
			return found, m, err
		}
		for _, l := range loads {
			loaded[l.Table.Loading] = true
		}
	}
}

// restoreLoads fills the loading tables of an interrupted migration again, if someone has dropped one.
func (w *Warehouse) restoreLoads(ctx context.Context, found warehouse.Inventory) error {
	loads, existing := w.script.SnapshotLoads(*found.Unfinished), w.script.LoadTables(found)
	missing := slices.ContainsFunc(loads, func(l warehouse.SnapshotLoad) bool {
		return slices.ContainsFunc(l.Names(), func(name string) bool { return !slices.Contains(existing, name) })
	})
	if !missing || found.MirrorID != w.log.ID {
		return nil
	}
	if err := w.session.Run(ctx, w.script.dropLoading(existing)...); err != nil {
		return err
	}
	return w.loadSnapshot(ctx, nil, found.Unfinished.Layout, loads)
}

// loadSnapshot fills loading tables from a batch. It goes on with those that exist.
func (w *Warehouse) loadSnapshot(ctx context.Context, existing []string, batch int64, loads []warehouse.SnapshotLoad) (err error) {
	sl := snapshotLoader{Warehouse: w, existing: existing, stepBytes: firstStepBytes}
	if sl.batch, err = w.log.Manifest(ctx, batch); err != nil {
		return err
	}
	if err := sl.openLedger(ctx); err != nil {
		return err
	}
	w.logger.InfoContext(ctx, "loading a snapshot into Snowflake", "batch", batch, "tables", len(loads), "files", len(sl.batch.Snapshots))
	var rest []string // These steps read the batch's data files, which Snowpipe loads meanwhile.
	for _, l := range loads {
		steps, err := sl.loadTable(ctx, l)
		if err != nil {
			return fmt.Errorf("load the snapshot of %s: %w", l.Source(), err)
		}
		rest = append(rest, steps...)
	}
	if err := w.session.Run(ctx, w.script.dropFilesTable()); err != nil || rest == nil {
		return err
	}
	if err := w.awaitWhole(ctx, sl.batch); err != nil {
		return err
	}
	for _, step := range rest {
		switch err := w.runStep(ctx, step); {
		case isTimeout(err):
			return check.WithFix(err, timeoutFix)
		case err != nil:
			return fmt.Errorf("complete the snapshot of batch %d: %w", batch, err)
		}
	}
	return nil
}

// awaitWhole returns once a batch's data files are in the staging table.
func (w *Warehouse) awaitWhole(ctx context.Context, m stage.Manifest) error {
	w.logger.InfoContext(ctx, "waiting for Snowpipe", "batch", m.Batch)
	whole := w.script.fill(`SELECT COUNT(*) FROM {whole} WHERE batch = {batch}`, "batch", fmt.Sprint(m.Batch))
	return w.await(ctx, m, func() (bool, error) { return w.hasRows(ctx, whole) })
}

// exists reports whether all of some tables were there at the start.
func (sl *snapshotLoader) exists(names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(sl.existing, strings.ToUpper(name)) })
}

// openLedger reads or creates the ledger. It drops the loading tables of another log, whose names may be the same.
func (sl *snapshotLoader) openLedger(ctx context.Context) error {
	sl.ledger = map[string]string{}
	if sl.exists(warehouse.LedgerTable) {
		rows, err := queryRows(ctx, sl.query, "SELECT name, CAST(row_count AS VARCHAR) AS row_count FROM "+sl.script.Own(warehouse.LedgerTable))
		if err != nil {
			return err
		}
		for _, row := range rows {
			sl.ledger[row["name"]] = row["row_count"]
		}
	}
	if _, ours := sl.ledger[sl.log.ID]; ours {
		return nil
	}
	stale := sl.script.dropLoading(sl.existing)
	sl.existing, sl.ledger = nil, nil
	return sl.session.Run(ctx, append(stale, sl.script.createLedger(sl.log.ID))...)
}

// loadTable loads the files that a loading table lacks, and returns the steps that remain after those.
func (sl *snapshotLoader) loadTable(ctx context.Context, l warehouse.SnapshotLoad) (rest []string, err error) {
	var rows int64
	if sl.exists(l.Table.Loading) {
		rows, err = sl.count(ctx, l)
	} else if slices.ContainsFunc(l.Names(), func(name string) bool { return sl.exists(name) }) {
		rows = -1 // Its $changes or $history is left over.
	}
	if err != nil {
		return nil, err
	}
	files, counts := l.Contents(sl.batch.Contents)
	changed, hasChanges := sl.ledger[l.Table.Loading]
	left, inStep := filesAfter(files, rows)
	switch {
	case hasChanges && changed == strconv.FormatInt(rows, 10) && sl.exists(l.Names()...):
		return nil, nil
	case hasChanges, !inStep && rows != counts.Copied, rows > 0 && !sl.exists(l.Names()...):
		return nil, errors.Join(errors.New("its loading table is not as the last step left it, so the next attempt starts over"),
			sl.session.Run(ctx, sl.script.dropLoading(sl.existing)...))
	case rows == 0:
		if err := sl.session.Run(ctx, l.Create()...); err != nil {
			return nil, err
		}
	}
	for len(left) > 0 {
		if rows, err = sl.copySome(ctx, l, left, rows); err != nil {
			return nil, err
		}
		if left, _ = filesAfter(files, rows); len(left) > 0 {
			sl.logger.InfoContext(ctx, "loading a table's snapshot", "table", l.Source(), "rows", rows, "of", counts.Copied)
		}
	}
	if rows < counts.Copied {
		rest = append(rest, sl.script.stagedStep(l, sl.batch.Batch, counts.Copied))
	}
	if changes := l.Changes(counts); changes != nil {
		rest = append(rest, sl.script.changesStep(l, changes))
	}
	return rest, nil
}

// filesAfter returns the files that follow those which hold some number of rows. It reports false if no file ends there.
func filesAfter(files []stage.SnapshotFile, rows int64) ([]stage.SnapshotFile, bool) {
	for ; len(files) > 0 && rows > 0; files = files[1:] {
		rows -= files[0].Rows
	}
	return files, rows == 0
}

// copySome runs one step with the first of some files, on a loading table that has some rows. It returns how many rows
// the table has afterwards, which are as many as before if the next step is to be smaller.
func (sl *snapshotLoader) copySome(ctx context.Context, l warehouse.SnapshotLoad, files []stage.SnapshotFile, rows int64) (int64, error) {
	var paths []string
	total, size := rows, int64(0)
	for _, file := range files[:min(len(files), maxFilesPerCopy)] {
		if paths != nil && size+file.Bytes > sl.stepBytes {
			break
		}
		paths, total, size = append(paths, sl.log.SnapshotPath(file)), total+file.Rows, size+file.Bytes
	}
	if err := sl.putIfInternal(ctx, paths); err != nil {
		return 0, explainLostFile(err)
	}
	began := time.Now()
	err := sl.runStep(ctx, sl.script.copyStep(l, paths, strconv.FormatInt(total, 10)))
	switch {
	case err == nil:
		if len(paths) < len(files) && !sl.timedOut && time.Since(began) < quickStep {
			sl.stepBytes = min(2*sl.stepBytes, largestStepBytes)
		}
		return total, nil
	case isTimeout(err) && len(paths) == 1:
		return 0, check.WithFix(err, timeoutFix)
	case isTimeout(err):
		sl.stepBytes, sl.timedOut = size/2, true
		sl.logger.WarnContext(ctx, "a step of the snapshot has timed out, so the next is half as large", "table", l.Source(), "files", len(paths))
		return rows, nil
	}
	// The reply may have been lost, or a process that has died may have run a step.
	if now, countErr := sl.count(ctx, l); countErr == nil && now > rows {
		if _, inStep := filesAfter(files, now-rows); inStep {
			return now, nil
		}
	}
	return 0, explainLostFile(err)
}

const timeoutFix = "this step of the snapshot cannot be made smaller, so raise the warehouse's STATEMENT_TIMEOUT_IN_SECONDS or its size"

// runStep runs a step. A block that was canceled as a whole has not run its handler, and the next DDL would commit it.
func (w *Warehouse) runStep(ctx context.Context, step string) error {
	err := w.session.Run(ctx, step)
	if err != nil {
		return cmp.Or(w.session.Run(ctx, "ROLLBACK"), err)
	}
	return nil
}

func (sl *snapshotLoader) count(ctx context.Context, l warehouse.SnapshotLoad) (rows int64, err error) {
	query := "SELECT COUNT(*) FROM " + l.Name().In(sl.script)
	if err := sl.session.DB.QueryRowContext(ctx, query).Scan(&rows); err != nil {
		return 0, warehouse.StatementFailed(query, err)
	}
	return rows, nil
}

// finishSnapshot applies a layout's first batch at once if it has a snapshot, since $live stands still until then. After
// that, nothing needs the loading tables.
func (w *Warehouse) finishSnapshot(ctx context.Context, found warehouse.Inventory, layout int64) error {
	if found.Applied < layout {
		batch, err := w.log.Manifest(ctx, layout)
		if err == nil && hasSnapshot(batch) {
			err = w.applyUpTo(ctx, batch)
		}
		if err != nil {
			return err
		}
	}
	names := w.script.LoadTables(found)
	if slices.ContainsFunc(names, func(name string) bool { return warehouse.LoadingLayout(name) > layout }) {
		return nil // A process that has taken over is loading those.
	}
	return w.session.Run(ctx, w.script.dropLoading(names)...)
}

func hasSnapshot(m stage.Manifest) bool {
	return m.Snapshots != nil || slices.ContainsFunc(m.Tables, func(a stage.Activity) bool { return a.Begun > 0 })
}

// inheritTransience makes new tables transient if the mirror's own schema is, as in a transient database. Every loading
// table is then transient, and has no permanent clone.
func (w *Warehouse) inheritTransience(ctx context.Context) error {
	s := w.script
	schemas, err := queryRows(ctx, w.query, "SHOW SCHEMAS LIKE "+s.Literal(s.OwnSchema())+" IN DATABASE "+s.Database)
	for _, schema := range schemas {
		if strings.EqualFold(schema["name"], s.OwnSchema()) && strings.Contains(schema["options"], "TRANSIENT") {
			w.script.Transient, w.session.Transient = true, true
		}
	}
	return err
}
