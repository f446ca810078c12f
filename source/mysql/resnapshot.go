package mysql

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/internal/tablestate"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// A resnapshot takes a new snapshot of some tables while the replication stream goes on. Its transaction snapshot lies
// ahead of the replication stream, and is read once the stream has reached exactly that position. Later changes then
// follow on from its rows.
type resnapshot struct {
	// highWatermark is where the binlog ended when the re-snapshot became due. The transaction snapshot is taken only
	// when the replication stream is there, so that it is not held open for long.
	highWatermark uint64
	// snap is the transaction snapshot of the tables in names, or nil until it is taken.
	snap  *snapshotReader
	names []ddl.Name

	reading *tablestate.Resnapshot[*tableState] // nil until the rows are being read
	began   time.Time
}

func (job *resnapshot) stop() {
	if job.reading != nil {
		job.reading.Stop()
	}
	if job.snap != nil {
		job.snap.Close()
	}
}

// stepResnapshot takes the steps of a re-snapshot that are due at a position of the replication stream.
func (st *streamer) stepResnapshot(ctx context.Context, reached uint64) (err error) {
	mayStart := st.resnapshot == nil && st.cfg.Before == 0 && reached != 0 && !st.CheckpointNow
	if mayStart && time.Since(st.steppedAt) > tablestate.StepInterval {
		st.steppedAt = time.Now()
		if len(st.Due()) > 0 {
			end, err := st.server.End(ctx)
			if err != nil {
				return err
			}
			st.resnapshot = &resnapshot{highWatermark: end.LSN()}
		}
	}
	job := st.resnapshot
	if job != nil && job.snap == nil && reached >= job.highWatermark {
		for _, t := range st.Due() {
			job.names = append(job.names, t.Key())
		}
		job.snap, err = st.takeSnapshot(ctx, func(name ddl.Name) bool { return slices.Contains(job.names, name) })
		if errors.Is(err, binlog.ErrBusy) {
			st.log.WarnContext(ctx, "a re-snapshot waits", "because", err, "retry_in", busyPause)
			st.resnapshot, st.steppedAt = nil, time.Now().Add(busyPause)
			return nil
		} else if err == nil && job.snap.At.LSN() < reached { // MariaDB streams a transaction before a snapshot can see it.
			job.stop()
			st.resnapshot, st.steppedAt = nil, time.Now()
			return nil
		}
	}
	switch {
	case err != nil || job == nil || job.snap == nil || reached < job.snap.At.LSN():
		return err
	case job.reading == nil:
		return st.startResnapshot(ctx, job)
	case job.reading.IsOver():
		return st.finishResnapshot(ctx, job)
	default:
		return nil
	}
}

// startResnapshot starts to read the rows. If foreign keys cascade to any of the tables, the replication stream waits
// for the end, since the next cascade would invalidate the re-snapshot, perhaps time after time.
func (st *streamer) startResnapshot(ctx context.Context, job *resnapshot) error {
	if err := st.flushCascades(ctx); err != nil {
		return err
	}
	origin, blocks := job.snap.Origin, false
	origin.Snapshot = envelope.Incremental
	var first, rest []*tablestate.Task[*tableState]
	for _, t := range st.Sorted() {
		if !slices.Contains(job.names, t.Key()) || st.Active(t) != nil {
			continue
		}
		if !job.snap.has(t.Key()) {
			if err := st.dropIfGone(ctx, t); err != nil {
				return err
			}
			continue
		}
		tableErr := job.snap.loadDefinition(t)
		version := st.ReserveVersion(t)
		st.referrers = nil
		if tableErr != nil {
			st.handleSnapshotError(ctx, t, tableErr)
			continue
		}
		next := t.newLineage(version, envelope.Incoming)
		task := st.BeginNext(t, next, st.readFunc(job.snap, t.newMapper(next), origin))
		if t.yielded {
			first = append(first, task)
		} else {
			rest = append(rest, task)
		}
		blocks = blocks || t.meta.CascadeParents != nil
		if err := st.out.Change(ctx, &envelope.Change{Table: next, Op: envelope.Truncate, Origin: origin}); err != nil {
			return err
		}
	}
	st.reportEstimates(job.snap)
	if err := st.commit(ctx); err != nil {
		return err
	}
	tasks := slices.Concat(first, rest)
	job.began, job.reading = time.Now(), tablestate.StartResnapshot(ctx, st.out, tasks, nil)
	if !blocks && len(tasks) > 0 {
		return nil
	}
	job.reading.Wait()
	return st.finishResnapshot(ctx, job)
}

// readFunc returns the function with which a re-snapshot reads the table of a mapper.
func (s *Source) readFunc(snap *snapshotReader, mapper *rowMapper, origin envelope.Origin) tablestate.ReadFunc {
	return func(ctx context.Context, deliver func(*envelope.Change) error) (tableErr, err error) {
		mapper.change.Origin = origin
		rows, tableErr, err := snap.read(ctx, mapper, func(row envelope.Row) error {
			if row == nil {
				return nil
			}
			return deliver(&mapper.change)
		})
		if tableErr == nil && err == nil {
			s.log.InfoContext(ctx, "copied", "table", mapper.change.Table.String(), "rows", rows)
		}
		return tableErr, err
	}
}

// dropIfGone drops a table that a snapshot does not list. The server also leaves out a table that the user may no
// longer read, and such a table is quarantined instead if the mirror has its rows.
func (set *tableSet) dropIfGone(ctx context.Context, t *tableState) error {
	_, err := set.server.ReadDefinition(ctx, t.Key())
	switch {
	case err != nil && !binlog.IsTableError(err):
		return err
	case binlog.IsTableDenied(err) && t.Current.Copy != 0:
		set.handleSnapshotError(ctx, t, err)
	default:
		set.Drop(t)
	}
	return nil
}

// finishResnapshot takes in the results of a re-snapshot. A failure that is not one table's own ends the replication
// stream too, unless no table needs the rows any more.
func (st *streamer) finishResnapshot(ctx context.Context, job *resnapshot) error {
	job.stop()
	st.resnapshot, st.CheckpointNow = nil, true
	for _, task := range job.reading.Results() {
		switch t := task.Table; {
		case job.reading.Err() != nil:
			return job.reading.Err()
		case task.Err != nil:
			st.handleSnapshotError(ctx, t, task.Err)
		default:
			t.meta.Replacement, t.yielded = "", false
			st.Promote(t)
			// Cascades that cannot be applied by row may ask for one re-snapshot after another, so a pause limits the load.
			if t.meta.CascadeParents != nil {
				t.NotBefore = time.Now().Add(max(tablestate.RestartPause, 4*time.Since(job.began)))
			}
		}
	}
	return nil
}
