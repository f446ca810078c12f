package postgres

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source"
	"github.com/tailrace-cdc/tailrace/source/internal/tablestate"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// A recopy starts its table over when it gives up its snapshot for a statement that waits for that.
// After mostYields it keeps the snapshot, so that frequent index builds cannot keep a table from its copy.
const mostYields = 3

// A recopy copies some tables while the stream goes on, and needs no slot of
// its own. Its snapshot sees every transaction that the stream has passed. Of
// those to come, it has the ones that it sees, and takes the others from the
// log. It counts once it has read all its rows and the stream has reached its
// mark, so that the tables are neither ahead of the rest nor behind.
type recopy struct {
	sees  pg.Visibility
	mark  pglogrepl.LSN
	tasks []*task
	// yields is false once one of its tables has had mostYields.
	yields bool

	cancel context.CancelFunc
	done   chan struct{}
}

type task struct {
	tracker *tracker
	table   *table
	entry   *envelope.Table
	// abandoned tells the copy to drop its rows.
	abandoned atomic.Bool
	refusal   error // valid once the recopy is done
}

// startRecopy starts none if its snapshot comes too early for every table.
func (st *streamer) startRecopy(ctx context.Context, ready []*tracker) (err error) {
	conn, err := pg.Connect(ctx, st.source.address)
	if err != nil {
		return err
	}
	defer func() {
		if st.recopy == nil {
			_ = conn.Close(ctx)
		}
	}()
	origin := envelope.Origin{LSN: uint64(st.bookmark.reached), CommitLSN: uint64(st.bookmark.reached), Snapshot: envelope.Incremental}
	if origin.TimeMicros, origin.TxID, err = pg.AdoptSnapshot(ctx, conn, ""); err != nil {
		return pg.Classify(err)
	}
	prepared, reader := st.latest, st.source.newSnapshot(conn)
	l, err := reader.survey(ctx, prepared)
	if err != nil {
		return pg.Classify(err)
	}
	if err := st.adopt(ctx, l); err != nil {
		return err
	}
	ready = slices.DeleteFunc(ready, func(t *tracker) bool { return l.tables[t.oid] != prepared.tables[t.oid] || !t.writers.AllSeen(l.sees) })
	if len(ready) == 0 || !st.unseen.AllSeen(l.sees) {
		return nil
	}
	if err := st.source.logFaults(ctx); err != nil { // a change of a table's row filter, column list or key ends up here
		return err
	}
	job := &recopy{sees: l.sees, done: make(chan struct{})}
	job.yields = !slices.ContainsFunc(ready, func(t *tracker) bool { return t.yields >= mostYields })
	if job.mark, err = st.source.markNow(ctx); err != nil {
		return err
	}
	for _, t := range ready {
		// The version is spent even if the copy comes to nothing, so that its rows are no other's.
		t.shown.revise(func(e *envelope.Table) { e.Version++ })
		t.incoming, t.wanted, t.tried = newLineage(l.tables[t.oid], t.shown.entry.Version, envelope.Incoming), false, &job.sees
		job.tasks = append(job.tasks, &task{tracker: t, table: l.tables[t.oid], entry: t.incoming.entry, refusal: errAltered})
		if err := st.out.Change(ctx, &envelope.Change{Table: t.incoming.entry, Op: envelope.Truncate, Origin: origin}); err != nil {
			return err
		}
	}
	tables := make([]*table, len(ready))
	for i, task := range job.tasks {
		tables[i] = task.table
	}
	if err := reader.announce(ctx, tables); err != nil {
		return err
	}
	running, cancel := context.WithCancel(ctx)
	job.cancel, st.recopy, st.urgent = cancel, job, true
	go job.run(running, ctx, reader, st.out, origin)
	return nil
}

// run reads under one context and delivers under another, since a receiver
// that is interrupted takes the stream down with it.
func (job *recopy) run(ctx, delivering context.Context, from *snapshotReader, out *tablestate.SequencedReceiver, origin envelope.Origin) {
	defer close(job.done)
	defer func() { _ = from.Conn.Close(delivering) }()
	defer from.CloseWorkers(delivering)
	if job.yields {
		defer from.yield(ctx)()
	}
	change := envelope.Change{Op: envelope.Read, Origin: origin}
	for _, task := range job.tasks {
		if task.abandoned.Load() {
			continue
		}
		refusal, err := from.read(ctx, task.table, task.entry, portion{}, func(shaped *envelope.Table, row envelope.Row) error {
			if row == nil || task.abandoned.Load() {
				return nil
			}
			change.Table, change.After = shaped, row
			return out.Change(delivering, &change)
		})
		if err != nil {
			task.refusal = from.blameYield(source.Interrupted(err))
			return
		}
		task.refusal = refusal
	}
}

func (job *recopy) stop() {
	job.cancel()
	<-job.done
}

// abandon lets go of the tables whose copies are no longer any use, and reports whether any is left.
func (job *recopy) abandon() (left bool) {
	for _, task := range job.tasks {
		task.abandoned.Store(task.tracker.incoming == nil)
		left = left || task.tracker.incoming != nil
	}
	return left
}

// tendRecopy ends the recopy if it is time.
func (st *streamer) tendRecopy(ctx context.Context) error {
	job := st.recopy
	select {
	case <-job.done:
	default:
		if job.abandon() {
			return nil
		}
	}
	if job.abandon() && st.bookmark.reached < job.mark {
		return nil
	}
	job.stop()
	if err := errors.Join(st.out.Err(), st.refresh(ctx)); err != nil {
		return err
	}
	for _, task := range job.tasks {
		switch t := task.tracker; {
		case t.incoming == nil:
		case task.refusal != nil:
			if errors.Is(task.refusal, errAwaited) {
				t.yields++
			}
			st.refuse(ctx, t, task.refusal)
		default:
			version := max(t.shown.entry.Version, t.incoming.entry.Version)
			t.shown, t.incoming, t.wanted, t.failures, t.yields, t.notBefore = t.incoming, nil, false, 0, 0, time.Time{}
			t.shown.revise(func(e *envelope.Table) { e.Status, e.Version = envelope.Following, version })
		}
	}
	st.arrange(ctx)
	st.recopy, st.urgent = nil, true
	return nil
}
