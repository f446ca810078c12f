package mysql

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/retry"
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
	// resumes is set if those tables have their next lineages from an earlier transaction snapshot.
	resumes bool

	reading *tablestate.Resnapshot[*tableState] // nil until the rows are being read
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
	mayStart := st.resnapshot == nil && st.before == 0 && reached != 0 && !st.CheckpointNow
	if mayStart && time.Since(st.steppedAt) > tablestate.StepInterval {
		st.steppedAt = time.Now()
		if !st.promoteIfRead() && len(st.toRead()) > 0 {
			end, err := st.server.End(ctx)
			if err != nil {
				return err
			}
			st.resnapshot = &resnapshot{highWatermark: end.LSN()}
		}
	}
	job := st.resnapshot
	if job != nil && job.snap == nil && reached >= job.highWatermark {
		for _, t := range st.toRead() {
			job.names, job.resumes = append(job.names, t.Key()), t.Next != nil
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

// toRead returns the tables that a re-snapshot can read now. No table begins one while others have yet to end theirs.
func (st *streamer) toRead() []*tableState {
	if incoming := st.Incoming(); incoming != nil {
		return slices.DeleteFunc(incoming, func(t *tableState) bool { return t.progress().Done || time.Now().Before(t.NotBefore) })
	}
	return st.Due()
}

// startResnapshot starts to read the rows. If foreign keys cascade to any of the tables, the replication stream waits
// for the end, since the next cascade would invalidate the re-snapshot, perhaps time after time.
func (st *streamer) startResnapshot(ctx context.Context, job *resnapshot) error {
	if err := st.flushCascades(ctx); err != nil {
		return err
	}
	var first, rest []*tablestate.Task[*tableState]
	blocks, begin := false, st.beginTable
	if job.resumes {
		begin = st.resumeTable
	}
	for _, t := range st.Sorted() {
		if !slices.Contains(job.names, t.Key()) {
			continue
		}
		switch task, err := begin(ctx, job.snap, t); {
		case err != nil:
			return err
		case task == nil:
			continue
		case t.yielded:
			first = append(first, task)
		default:
			rest = append(rest, task)
		}
		blocks = blocks || t.meta.CascadeParents != nil
	}
	st.reportEstimates(job.snap, func(t *tableState) bool { return t.Next != nil })
	if err := st.commit(ctx); err != nil {
		return err
	}
	tasks := slices.Concat(first, rest)
	job.reading = tablestate.StartResnapshot(ctx, st.out, tasks, nil)
	if !blocks && len(tasks) > 0 {
		return nil
	}
	if err := st.awaitRows(ctx, job); err != nil {
		return err
	}
	return st.finishResnapshot(ctx, job)
}

// awaitRows waits for a re-snapshot's reading to end, and stores its progress meanwhile.
func (st *streamer) awaitRows(ctx context.Context, job *resnapshot) error {
	const pause = 10 * time.Millisecond
	for !job.reading.IsOver() {
		err := retry.Sleep(ctx, pause)
		if err == nil && st.out.Due() {
			err = st.commit(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// beginTable gives a waiting table its next lineage, and returns the task of reading that, or nil if there is none.
func (st *streamer) beginTable(ctx context.Context, snap *snapshotReader, t *tableState) (*tablestate.Task[*tableState], error) {
	if st.Active(t) != nil {
		return nil, nil
	}
	if !snap.has(t.Key()) {
		return nil, st.dropIfGone(ctx, t)
	}
	tableErr := snap.loadDefinition(t)
	version := st.ReserveVersion(t)
	st.referrers = nil
	if tableErr != nil {
		st.handleSnapshotError(ctx, t, tableErr)
		return nil, nil
	}
	next, progress := t.newLineage(version, envelope.Incoming), newTableProgress(t, snap)
	t.Progress = progress
	task := st.BeginNext(t, next, st.readFunc(snap, t.newMapper(next), progress))
	return task, st.out.Change(ctx, &envelope.Change{Table: next, Op: envelope.Truncate, Origin: progress.origin()})
}

// resumeTable returns the task of reading the rest of a table's next lineage, or nil if the snapshot cannot.
func (st *streamer) resumeTable(ctx context.Context, snap *snapshotReader, t *tableState) (*tablestate.Task[*tableState], error) {
	switch {
	case t.Next == nil:
	case snap.Saw(t.Key()): // The replication stream has yet to show what became of the table.
		t.NotBefore = time.Now().Add(tablestate.RestartPause)
	case !snap.agreesWith(t):
		st.RequestResnapshot(ctx, t, errUnloggedDDL.Error(), 0)
	default:
		st.log.InfoContext(ctx, "resuming the re-snapshot", "table", t.Next.String())
		return st.BeginNext(t, t.Next, st.readFunc(snap, t.newMapper(t.Next), t.progress())), nil
	}
	return nil, nil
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
		case mayGoOn(task.Err, &t.progress().Cursor):
			st.log.InfoContext(ctx, "the re-snapshot goes on in a new transaction", "table", t.Next.String(), "because", task.Err.Error())
			t.NotBefore = time.Now().Add(tablestate.RestartPause)
		case task.Err != nil:
			st.handleSnapshotError(ctx, t, task.Err)
		}
	}
	st.promoteIfRead()
	return nil
}

// promoteIfRead promotes the next lineages if all have been read, since they have to end together. It reports whether it
// has promoted any.
func (st *streamer) promoteIfRead() bool {
	incoming := st.Incoming()
	if slices.ContainsFunc(incoming, func(t *tableState) bool { return !t.progress().Done }) {
		return false
	}
	for _, t := range incoming {
		took := time.Since(t.progress().began)
		t.meta.Replacement, t.yielded = "", false
		st.Promote(t)
		// Cascades that cannot be applied by row may ask for one re-snapshot after another, so a pause limits the load.
		if t.meta.CascadeParents != nil {
			t.NotBefore = time.Now().Add(max(tablestate.RestartPause, 4*took))
		}
	}
	return incoming != nil
}
