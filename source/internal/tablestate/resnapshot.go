package tablestate

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source"
)

// StepInterval is how often a source checks whether a re-snapshot can start.
const StepInterval = 100 * time.Millisecond

// ErrNotRead is the Err of a Task that its Resnapshot never began. It is transient.
var ErrNotRead = source.Interrupted(errors.New("the snapshot ended before it reached the table"))

// A ReadFunc reads the rows of one table, and delivers each as a change. Its tableErr concerns that table alone,
// whereas err ends the whole re-snapshot. It runs beside the replication stream, so it must not use the Set or the
// table's state.
type ReadFunc func(ctx context.Context, deliver func(*envelope.Change) error) (tableErr, err error)

// Task is one table's part in a Resnapshot. Set.BeginNext makes it.
type Task[T any] struct {
	Table T
	// Err is nil if all the rows were delivered. It is valid once the Resnapshot has stopped.
	Err error

	read     ReadFunc
	progress Progress // may be nil
	// isNeeded reports whether the table still has the next lineage that the Task reads.
	isNeeded func() bool
	// abandoned tells the reading goroutine, which cannot call isNeeded, to discard the rows.
	abandoned atomic.Bool
}

// Resnapshot reads some tables, one after another, while the replication stream goes on. The source decides where in
// its log a Resnapshot may start and end. Only the goroutine that reads the replication stream calls its methods.
type Resnapshot[T any] struct {
	tasks  []*Task[T]
	cancel context.CancelFunc
	done   chan struct{}
	err    error // valid once done is closed
}

// StartResnapshot runs tasks on a goroutine, which the caller must end with Stop. Unless setUp is nil, that goroutine
// calls it before the first task, and calls the function that it returns after the last.
//
// The tasks read under a context that Stop cancels, but deliver under ctx itself, since a receiver that is interrupted
// takes the replication stream down with it.
func StartResnapshot[T any](
	ctx context.Context, out *SequencedReceiver, tasks []*Task[T], setUp func(reading context.Context) (tearDown func()),
) *Resnapshot[T] {
	reading, cancel := context.WithCancel(ctx)
	r := &Resnapshot[T]{tasks: tasks, cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(r.done)
		if setUp != nil {
			defer setUp(reading)()
		}
		r.err = r.readAll(reading, ctx, out)
	}()
	return r
}

func (r *Resnapshot[T]) readAll(reading, delivering context.Context, out *SequencedReceiver) (err error) {
	for _, task := range r.tasks {
		if task.abandoned.Load() {
			continue
		}
		var take TakeFunc
		if task.progress != nil {
			take = task.progress.Take
		}
		task.Err, err = task.read(reading, func(c *envelope.Change) error {
			if task.abandoned.Load() {
				return nil
			}
			return out.ChangeThrough(delivering, c, take)
		})
		if err != nil {
			task.Err = err
			return err
		}
	}
	return nil
}

// IsNeeded reports whether any table still needs its rows. It abandons the tasks of the other tables.
func (r *Resnapshot[T]) IsNeeded() (needed bool) {
	for _, task := range r.tasks {
		if task.isNeeded() {
			needed = true
		} else {
			task.abandoned.Store(true)
		}
	}
	return needed
}

// IsOver reports whether the reading has ended, or is no longer needed.
func (r *Resnapshot[T]) IsOver() bool {
	select {
	case <-r.done:
		return true
	default:
		return !r.IsNeeded()
	}
}

// Wait blocks until the reading has ended by itself.
func (r *Resnapshot[T]) Wait() { <-r.done }

// Stop cancels the reading, and waits for it to end. It may be called more than once.
func (r *Resnapshot[T]) Stop() {
	r.cancel()
	r.Wait()
}

// Err returns the failure that ended the reading early, if there was one. It is valid after Stop.
func (r *Resnapshot[T]) Err() error { return r.err }

// Results returns, after Stop, the tasks whose tables still need them. The source promotes the table of each Task that
// has no Err. It quarantines any other table, or requests another re-snapshot of it.
func (r *Resnapshot[T]) Results() (tasks []*Task[T]) {
	for _, task := range r.tasks {
		if task.isNeeded() {
			tasks = append(tasks, task)
		}
	}
	return tasks
}
