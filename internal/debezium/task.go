package debezium

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"sync/atomic"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/retry"
)

// These intervals are the longest that an offset waits to be stored.
const (
	// holdingInterval applies while consumers cannot see the records before the offset is stored.
	holdingInterval = 100 * time.Millisecond
	// busyInterval applies while the task is Busy, and idleInterval at all other times.
	busyInterval = time.Second
	idleInterval = 5 * time.Second
)

// ErrStopped unwinds a run that was asked to stop. Task.Run does not report it as a failure.
var ErrStopped = errors.New("stopped")

// Database is the part of a connector's run that is specific to its database. O is the connector's offset, which is
// stored as JSON. The Task calls every method on the goroutine of Run.
type Database[O comparable] interface {
	// Capture connects, resumes from the stored offset, takes a snapshot if one is due, and ends by calling
	// Task.AfterSnapshot.
	Capture(context.Context) error
	// Close releases what Capture has opened, however far that got.
	Close()
	// Offset returns the offset from which the next run would resume.
	Offset() O
	// Confirm is called with each offset once it is durable. Only then may the database discard its log up to there.
	Confirm(O)
	// ServeSnapshots is called between two transactions, and takes the snapshots that are due at that position.
	ServeSnapshots(context.Context) error
	// PrepareHeartbeat is called before each heartbeat is sent. It runs heartbeat.action.query, if that is set.
	PrepareHeartbeat(context.Context) error
}

// IncrementalDatabase is a Database that supports incremental snapshots.
type IncrementalDatabase interface {
	// AdvanceIncremental is called between two transactions, and takes one step of the running incremental snapshot.
	// It reports whether another step is possible without reading more of the log.
	AdvanceIncremental(context.Context) (more bool, err error)
}

// Task is one run of a connector. It decides when an offset is stored, when a heartbeat is sent and where the run
// stops, and leaves the rest to a Database. All its work happens on one goroutine, in the order of the log.
//
// The Database reads the log, and sends each change through Emit. After each event, it calls WithinTransaction or
// BetweenTransactions. It frames a snapshot with BeginSnapshot and EndSnapshot, and sends the rows through a Scan.
type Task[O comparable] struct {
	plugin.Task
	// Emit is set by the Database before the first record is sent.
	Emit *Emitter
	// Inbox is nil for a connector that does not act on signals.
	Inbox *Inbox
	// Stop ends when the run is asked to stop. The context that Capture is given ends a few seconds later, so a wait that
	// a stop should interrupt uses Stop.
	Stop context.Context

	// Stored is the latest durable offset. The Database sets it to the one that the run resumes from.
	Stored   O
	StoredAt time.Time
	// Busy is set by the Database when it has sent records since StoredAt. The next offset is then stored sooner, and
	// is stored even if it equals the last one.
	Busy bool
	// HeartbeatAt is the time from which heartbeat.interval.ms counts. While it is zero, a heartbeat is due at once.
	HeartbeatAt time.Time

	settings *Settings
	database Database[O]
	// commitWait is how long a stop waits for the open transaction to end, and commitWaitOver is set once it has passed.
	commitWait     time.Duration
	commitWaitOver atomic.Bool
}

// NewTask returns a run that lasts until the stop context ends. A stop waits up to commitWait for the open transaction
// to end, and after that the task stores an offset within the transaction.
func NewTask[O comparable](stop context.Context, given plugin.Task, s *Settings, database Database[O], commitWait time.Duration) *Task[O] {
	return &Task[O]{Task: given, Stop: stop, settings: s, database: database, commitWait: commitWait}
}

// Run captures changes until the task is stopped or fails. After a stop, the work gets a few seconds to store its
// offset. Run returns nil for an error that only the stop has caused.
func (t *Task[O]) Run() error {
	work, abandon := retry.WithGrace(t.Stop)
	defer abandon()
	defer t.database.Close()
	defer context.AfterFunc(t.Stop, func() {
		time.AfterFunc(t.commitWait, func() { t.commitWaitOver.Store(true) })
	})()
	err := t.database.Capture(work)
	if errors.Is(err, ErrStopped) || (t.Stopping() && (work.Err() != nil || errors.Is(err, context.Canceled))) {
		return nil
	}
	return err
}

// Stopping reports whether the run has been asked to stop.
func (t *Task[O]) Stopping() bool { return t.Stop.Err() != nil }

// AfterSnapshot waits for streaming.delay.ms, and then calls stream. If snapshot.mode asks for a snapshot only, it
// idles until the task is stopped.
func (t *Task[O]) AfterSnapshot(ctx context.Context, stream func(context.Context) error) error {
	if !t.settings.Snapshot.Stream {
		t.Logger.InfoContext(ctx, "nothing more to do, since snapshot.mode asks for no stream")
		return t.Wait(ctx, math.MaxInt64)
	}
	if err := t.Wait(ctx, t.settings.Snapshot.StreamDelay); err != nil {
		return err
	}
	return stream(ctx)
}

// WithinTransaction stores an offset if that cannot wait for the commit, because the run has to stop or the output is
// overdue. The offset must say how much of the open transaction has been sent.
func (t *Task[O]) WithinTransaction(ctx context.Context, offset func() O) error {
	switch {
	case t.commitWaitOver.Load(), t.commitWait == 0 && t.Stopping():
		return t.storeAndStop(ctx, offset())
	case t.Output.Overdue():
		return t.Store(ctx, offset())
	default:
		return nil
	}
}

// BetweenTransactions does the work that must not happen inside a transaction: snapshots, heartbeats, storing the
// offset, and a clean stop. It repeats for as long as an incremental snapshot can advance without the log.
func (t *Task[O]) BetweenTransactions(ctx context.Context) (err error) {
	incremental, _ := t.database.(IncrementalDatabase)
	for more := true; more; {
		t.Alive()
		if err := t.database.ServeSnapshots(ctx); err != nil {
			return err
		}
		if t.Stopping() {
			return t.storeAndStop(ctx, t.database.Offset())
		}
		more = false
		if incremental != nil {
			more, err = incremental.AdvanceIncremental(ctx)
		}
		if err == nil {
			err = t.HeartbeatIfDue(ctx)
		}
		if err == nil && t.storeIsDue() {
			err = t.Store(ctx, t.database.Offset())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Store makes all that was sent durable, together with an offset. Only after that is the offset confirmed to the
// database, and are the signals that it covers removed from their channels.
func (t *Task[O]) Store(ctx context.Context, offset O) error {
	if offset != t.Stored || t.Busy || t.Output.Holding() {
		encoded, err := json.Marshal(offset)
		if err == nil {
			err = t.Output.Store(ctx, encoded)
		}
		if err != nil {
			return err
		}
	}
	t.Emit.Stored()
	t.Stored, t.StoredAt, t.Busy = offset, time.Now(), false
	t.database.Confirm(offset)
	if t.Inbox == nil {
		return nil
	}
	return t.Inbox.Acknowledge(ctx)
}

func (t *Task[O]) storeAndStop(ctx context.Context, offset O) error {
	if err := t.Store(ctx, offset); err != nil {
		return err
	}
	return ErrStopped
}

func (t *Task[O]) storeIsDue() bool {
	interval := idleInterval
	if t.Output.Holding() {
		interval = holdingInterval
	} else if t.Busy {
		interval = busyInterval
	}
	return time.Since(t.StoredAt) >= min(interval, t.StoreInterval) || (t.Inbox != nil && t.Inbox.Unacknowledged())
}

// HeartbeatIfDue sends a heartbeat if heartbeat.interval.ms has passed since HeartbeatAt.
func (t *Task[O]) HeartbeatIfDue(ctx context.Context) error {
	if interval := t.settings.HeartbeatInterval; interval <= 0 || time.Since(t.HeartbeatAt) < interval {
		return nil
	}
	return t.Heartbeat(ctx)
}

// Heartbeat runs heartbeat.action.query, and sends a record to the heartbeat topic.
func (t *Task[O]) Heartbeat(ctx context.Context) error {
	if err := t.database.PrepareHeartbeat(ctx); err != nil {
		return err
	}
	t.HeartbeatAt = time.Now()
	return t.Emit.heartbeat(ctx)
}

// Release stores an offset if the output is holding records back from consumers. It is called before a wait that may
// last longer than the output can hold them.
func (t *Task[O]) Release(ctx context.Context) error {
	if !t.Output.Holding() {
		return nil
	}
	return t.Store(ctx, t.database.Offset())
}

// Wait idles on purpose, as for snapshot.delay.ms. It releases the held records first, and keeps telling the worker
// that the task is alive. It returns ErrStopped if the task is stopped meanwhile.
func (t *Task[O]) Wait(ctx context.Context, delay time.Duration) error {
	const aliveInterval = 250 * time.Millisecond
	err := t.Release(ctx)
	for ; err == nil && delay > 0; delay -= aliveInterval {
		t.Alive()
		err = t.Sleep(min(delay, aliveInterval))
	}
	return err
}

// Sleep pauses without telling the worker that the task is alive. It returns ErrStopped if the task is stopped meanwhile.
func (t *Task[O]) Sleep(delay time.Duration) error {
	if retry.Sleep(t.Stop, delay) != nil {
		return ErrStopped
	}
	return nil
}
