package mysql

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// tendInterval paces the search for tables to copy.
const tendInterval = 100 * time.Millisecond

// A recopy copies some tables while the stream goes on. Its snapshot lies ahead
// of the stream, and is read once that is just there. Later changes follow on from its rows.
type recopy struct {
	// mark is where the binlog ended when it was wanted. The snapshot waits for that, so that it is not held open for long.
	mark  uint64
	names []ddl.Name
	snap  *snapshotReader

	tasks  []*task
	began  time.Time
	cancel context.CancelFunc // nil until it reads
	done   chan struct{}
	err    error // valid once it is done
}

type task struct {
	tracker *tracker
	entry   *envelope.Table
	wire    *wire
	// abandoned tells the copy to drop its rows.
	abandoned atomic.Bool
	refused   error // valid once the recopy is done
}

// tend takes the steps of a recopy that are due.
func (st *streamer) tend(ctx context.Context, reached uint64) (err error) {
	if st.recopy == nil && st.cfg.Before == 0 && reached != 0 && time.Since(st.tendedAt) > tendInterval && !st.urgent {
		st.tendedAt = time.Now()
		if st.waiting() != nil {
			end, err := st.server.End(ctx)
			if err != nil {
				return err
			}
			st.recopy = &recopy{mark: end.LSN()}
		}
	}
	job := st.recopy
	if job != nil && job.snap == nil && reached >= job.mark {
		job.names = st.waiting()
		if job.snap, err = st.takeSnapshot(ctx, func(name ddl.Name) bool { return slices.Contains(job.names, name) }); errors.Is(err, binlog.ErrBusy) {
			st.log.WarnContext(ctx, "a copy waits", "because", err, "retry_in", busyPause)
			st.recopy, st.tendedAt = nil, time.Now().Add(busyPause)
			return nil
		} else if err == nil && job.snap.At.LSN() < reached { // MariaDB streams a transaction before a snapshot can see it
			job.stop()
			st.recopy, st.tendedAt = nil, time.Now()
			return nil
		}
	}
	switch {
	case err != nil || job == nil || job.snap == nil || reached < job.snap.At.LSN():
		return err
	case job.cancel == nil:
		return st.startRecopy(ctx, job)
	case job.isOver():
		return st.endRecopy(ctx, job)
	default:
		return nil
	}
}

func (st *streamer) waiting() (names []ddl.Name) {
	for name, t := range st.trackers {
		if t.wanted && t.taker() == nil && time.Now().After(t.notBefore) {
			names = append(names, name)
		}
	}
	return names
}

func (st *streamer) startRecopy(ctx context.Context, job *recopy) error {
	origin, holds := job.snap.Origin, false
	origin.Snapshot = envelope.Incremental
	for _, t := range st.inOrder() {
		if !slices.Contains(job.names, t.name()) || t.taker() != nil {
			continue
		}
		if !job.snap.has(t.name()) {
			if err := st.dropIfGone(ctx, t); err != nil {
				return err
			}
			continue
		}
		refused := job.snap.brief(t)
		// The version is spent even if the copy comes to nothing, so that its rows are no other's.
		t.revise(func(e *envelope.Table) { e.Version++ })
		st.heirs = nil
		if refused != nil {
			st.refuse(ctx, t, refused)
			continue
		}
		t.incoming, t.wanted, holds = t.lineage(t.shown.Version, envelope.Incoming), false, holds || t.memo.Ancestors != nil
		at := len(job.tasks)
		if later := slices.IndexFunc(job.tasks, func(other *task) bool { return !other.tracker.gaveWay }); t.gaveWay && later >= 0 {
			at = later
		}
		job.tasks = slices.Insert(job.tasks, at, &task{tracker: t, entry: t.incoming, wire: t.newWire(t.incoming)})
		if err := st.out.Change(ctx, &envelope.Change{Table: t.incoming, Op: envelope.Truncate, Origin: origin}); err != nil {
			return err
		}
	}
	st.announce(job.snap)
	if err := st.commit(ctx); err != nil {
		return err
	}
	reading, cancel := context.WithCancel(ctx)
	job.began, job.cancel, job.done = time.Now(), cancel, make(chan struct{})
	go job.run(reading, ctx, st, origin)
	if !holds && job.tasks != nil {
		return nil
	}
	<-job.done // since the next cascade would spoil it, perhaps time after time
	return st.endRecopy(ctx, job)
}

// dropIfGone is for a table that is not listed, as one is also when the user has lost the right to it.
func (r *roster) dropIfGone(ctx context.Context, t *tracker) error {
	_, err := r.server.Define(ctx, t.name())
	switch {
	case err != nil && !binlog.IsTablesOwn(err):
		return err
	case binlog.IsHidden(err) && t.shown.Copy != 0:
		r.refuse(ctx, t, err)
	default:
		r.drop(t)
	}
	return nil
}

// run reads under one context and delivers under another, since a receiver
// that is interrupted takes the stream down with it.
func (job *recopy) run(ctx, delivering context.Context, st *streamer, origin envelope.Origin) {
	defer close(job.done)
	for _, task := range job.tasks {
		if task.abandoned.Load() {
			continue
		}
		var rows int
		task.wire.change.Origin = origin
		rows, task.refused, job.err = job.snap.read(ctx, task.wire, func(row envelope.Row) error {
			if row == nil || task.abandoned.Load() {
				return nil
			}
			return st.out.Change(delivering, &task.wire.change)
		})
		if job.err != nil {
			return
		} else if task.refused == nil {
			st.log.InfoContext(ctx, "copied", "table", task.entry.String(), "rows", rows)
		}
	}
}

// isOver also lets go of the tables whose copies are no longer any use.
func (job *recopy) isOver() bool {
	select {
	case <-job.done:
		return true
	default:
	}
	for _, task := range job.tasks {
		task.abandoned.Store(task.tracker.incoming != task.entry)
	}
	return !slices.ContainsFunc(job.tasks, func(t *task) bool { return !t.abandoned.Load() })
}

func (job *recopy) stop() {
	if job.cancel != nil {
		job.cancel()
		<-job.done
	}
	if job.snap != nil {
		job.snap.Close()
	}
}

func (st *streamer) endRecopy(ctx context.Context, job *recopy) error {
	job.stop()
	st.recopy, st.urgent = nil, true
	for _, task := range job.tasks {
		switch t := task.tracker; {
		case t.incoming != task.entry:
		case job.err != nil:
			return job.err
		case task.refused != nil:
			st.refuse(ctx, t, task.refused)
		default:
			st.promote(t, t.shown, t.incoming)
			t.incoming, t.wanted, t.failures, t.gaveWay, t.notBefore = nil, false, 0, false, time.Time{}
			// Cascades may ask for one copy after another, which must leave the source its breath.
			if t.memo.Ancestors != nil {
				t.notBefore = time.Now().Add(max(restartPause, 4*time.Since(job.began)))
			}
		}
	}
	return nil
}
