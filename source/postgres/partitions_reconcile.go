package postgres

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/source/internal/rowdiff"
	"github.com/tailrace-cdc/tailrace/source/internal/tablestate"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// A reconciliation brings a table's stale regions up to date, on the same lineage. Beside the replication stream, it
// reads the regions' rows from the source and from the mirror, and compares them. Its transaction snapshot follows the
// rules of a resnapshot's.
//
// It delivers nothing until it is complete, and then everything before the next checkpoint. So the regions go from one
// state to the other at once, and after a failure or a kill it just starts again.
type reconciliation struct {
	table         *tableState
	entry         *envelope.Table // as it was at the start
	regions       []region
	origin        envelope.Origin
	visibility    pg.Visibility
	highWatermark pglogrepl.LSN
	// later has the regions' changes that the transaction snapshot does not see.
	later rowdiff.Log

	cancel context.CancelFunc
	done   chan struct{}
	// These fields belong to the goroutine that compares, until done is closed.
	mapper *rowMapper
	diff   *rowdiff.Diff
	err    error
}

// stepReconciliation either finishes a reconciliation or starts one.
func (st *streamer) stepReconciliation(ctx context.Context) error {
	if st.reconciliation != nil {
		return st.finishReconciliationIfOver(ctx)
	}
	// A lookup answers as of the last checkpoint, which therefore has to have all that the stale regions were given.
	if st.CheckpointNow || st.source.cfg.Before != 0 || st.applied == nil || !st.hasStaleRegions() {
		return nil
	}
	for _, t := range st.Sorted() {
		// Once the replication stream has passed the table's description, the entry has the columns that will be read.
		now := st.latest.tables[t.oid]
		if !t.Current.isStale() || now == nil || now != st.applied.tables[t.oid] || time.Now().Before(t.NotBefore) {
			continue
		}
		if err := st.source.validateTable(st.latest, now); err != nil {
			st.RequestResnapshot(ctx, t, err.Error(), 0)
			return nil
		}
		return st.startReconciliation(ctx, t, now)
	}
	return nil
}

func (set *tableSet) hasStaleRegions() bool {
	for _, t := range set.ByKey {
		if t.Current.isStale() {
			return true
		}
	}
	return false
}

// startReconciliation starts a reconciliation of a table, unless its transaction snapshot comes too early, or has
// another description of the table.
func (st *streamer) startReconciliation(ctx context.Context, t *tableState, now *table) error {
	snapshot, err := st.beginBesideStream(ctx)
	if err != nil {
		return err
	}
	defer func() {
		if st.reconciliation == nil {
			snapshot.close(ctx)
		}
	}()
	if st.latest.tables[t.oid] != now || !st.unseen.AllSeen(snapshot.visibility) {
		return nil
	}
	job := &reconciliation{
		table: t, entry: t.Current.entry, regions: t.Current.meta.Stale, origin: snapshot.origin, visibility: snapshot.visibility,
		mapper: st.source.snapshotMapper(now, t.Current.entry), done: make(chan struct{}),
	}
	if !job.hasPartitionKeys() {
		st.RequestResnapshot(ctx, t, "a partition has changed, and the mirror lacks a column of its partition key", 0)
		return nil
	}
	if job.highWatermark, err = st.source.highWatermark(ctx, job.visibility); err != nil {
		return err
	}
	job.diff = rowdiff.New(job.mapper.table, st.source.cfg.IsNumber)
	yields := t.setbacks < pg.MaxSetbacks
	ctx, job.cancel = context.WithCancel(ctx)
	go func() {
		defer close(job.done)
		job.err = job.compare(ctx, snapshot, now, yields)
	}()
	st.reconciliation, t.reconciling = job, job
	return nil
}

// partitionKeys returns the IDs of the columns that the regions test.
func (job *reconciliation) partitionKeys() (ids []int) {
	for _, r := range job.regions {
		ids = append(ids, r.columns()...)
	}
	return ids
}

func (job *reconciliation) hasPartitionKeys() bool {
	return !slices.ContainsFunc(job.partitionKeys(), func(id int) bool { return !hasClearValues(job.entry, id) })
}

// compare reads the regions from both sides. It ends the transaction snapshot before it waits for the target.
func (job *reconciliation) compare(ctx context.Context, snapshot *besideStream, now *table, yields bool) error {
	end := snapshot.yieldUntilClosed(ctx, yields)
	found, err := job.readSource(ctx, snapshot.reader, now)
	end()
	if err != nil {
		return err
	}
	var all []int
	for _, column := range job.entry.Columns {
		all = append(all, column.ID)
	}
	lookup, key := snapshot.reader.source.cfg.Lookup, keyIDs(job.entry)
	// Only a row that the source still has is worth comparing whole. Without its values, it is written again.
	needsKeys := len(key) > 0
	if found || !needsKeys {
		err = job.readMirror(ctx, lookup, all)
		needsKeys = needsKeys && errors.Is(err, driver.ErrNoLookup)
	}
	if needsKeys {
		job.diff.ForgetMirror()
		err = job.readMirror(ctx, lookup, key)
	}
	if err != nil {
		return err
	}
	return job.diff.Compare(ctx)
}

// readSource reads the regions through the table itself, for which the role has its grants, and reports whether they
// have any row.
func (job *reconciliation) readSource(ctx context.Context, reader *snapshotReader, now *table) (found bool, err error) {
	var conditions []string
	for _, r := range job.regions {
		conditions = append(conditions, r.sql(now))
	}
	var keepErr error
	tableErr, err := reader.read(ctx, now, job.entry, rowRange{condition: " AND " + anyOf(conditions...)}, func(_ *envelope.Table, row envelope.Row) error {
		if row != nil {
			found, keepErr = true, job.diff.AddSource(row)
		}
		return keepErr
	})
	if err != nil && keepErr == nil {
		return false, reader.explainYield(err)
	}
	return found, errors.Join(keepErr, tableErr)
}

// readMirror looks up some columns of the mirror's rows in the regions. A table's key includes its partition keys.
func (job *reconciliation) readMirror(ctx context.Context, lookup driver.LookupFunc, columns []int) error {
	table := job.mapper.table
	regions := slices.DeleteFunc(slices.Clone(job.regions), func(r region) bool { return r.Vacant })
	if len(regions) > 0 && lookup == nil {
		return driver.ErrNoLookup
	}
	row := slices.Repeat(envelope.Row{{State: envelope.Absent}}, len(table.Columns))
	for i, r := range regions {
		err := lookup(ctx, r.lookup(job.entry, columns), func(values envelope.Row) error {
			for n, id := range columns {
				row[columnIndex(table.Columns, id)] = values[n]
			}
			p := placedRow{table: table, row: row}
			switch isNew := p.isInAny(r) && !p.isInAny(regions[:i]...); {
			case p.unknown:
				return fmt.Errorf("%w, since its key lacks a column of the partition key", driver.ErrNoLookup)
			case !isNew:
				return nil
			}
			if err := job.mapper.admit(&envelope.Change{Table: table, Op: envelope.Delete, Before: row}); err != nil {
				return err
			}
			return job.diff.AddMirror(row)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// isNeeded reports whether the table still has just the stale regions and the columns that are being compared.
func (st *streamer) isNeeded(job *reconciliation) bool {
	t, entry := job.table, job.table.Current.entry
	return st.ByKey[t.oid] == t && t.reconciling == job && t.Current.isStale() &&
		entry.Version == job.entry.Version && reflect.DeepEqual(entry.Columns, job.entry.Columns)
}

func (job *reconciliation) isDone() bool {
	select {
	case <-job.done:
		return true
	default:
		return false
	}
}

// finishReconciliationIfOver ends the reconciliation once its changes count, or once it has failed or is not needed.
func (st *streamer) finishReconciliationIfOver(ctx context.Context) error {
	job, t := st.reconciliation, st.reconciliation.table
	if st.isNeeded(job) && (!job.isDone() || st.token.reached < job.highWatermark) {
		return nil
	}
	defer st.stopReconciliation()
	if err := st.refreshCatalog(ctx); err != nil {
		return err
	}
	switch {
	case !st.isNeeded(job):
		t.NotBefore = time.Now().Add(tablestate.RestartPause)
	case job.err == nil:
		return st.deliverReconciled(ctx, job)
	case isTransient(job.err) && !errors.Is(job.err, driver.ErrNoLookup):
		if errors.Is(job.err, errAwaited) {
			t.setbacks++
		}
		st.source.log.InfoContext(ctx, "the table's reconciliation has to start again", "table", job.entry.String(), "because", job.err)
		t.NotBefore = time.Now().Add(tablestate.RestartPause)
	default:
		st.RequestResnapshot(ctx, t, "its changed partitions cannot be reconciled: "+job.err.Error(), 0)
	}
	return ctx.Err()
}

// deliverReconciled delivers the differences and then the later changes, and follows the whole table again.
func (st *streamer) deliverReconciled(ctx context.Context, job *reconciliation) error {
	deliver := func(c *envelope.Change) error { return st.out.Change(ctx, c) }
	if err := job.diff.Each(job.origin, deliver); err != nil {
		return err
	}
	if err := job.later.Each(deliver); err != nil {
		return err
	}
	t := job.table
	t.Current.meta.staleRows, t.setbacks, st.CheckpointNow = staleRows{}, 0, true
	t.Current.revise(func(*envelope.Table) {})
	st.source.log.InfoContext(ctx, "reconciled", "table", job.entry.String(), "changes", job.diff.Len())
	return nil
}

// stopReconciliation ends the reconciliation, if there is one, and releases what it holds.
func (st *streamer) stopReconciliation() {
	job := st.reconciliation
	if job == nil {
		return
	}
	job.cancel()
	<-job.done
	job.diff.Close()
	job.later.Close()
	st.reconciliation, job.table.reconciling = nil, nil
}
