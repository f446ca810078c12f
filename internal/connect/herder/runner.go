package herder

import (
	"context"
	"log/slog"
	"maps"
	"sync"

	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/connect/storage"
	"github.com/tailrace-cdc/tailrace/internal/connect/task"
	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// A runner keeps one unit as the ledger wants it, and says how it is doing.
// One run of its task starts when the last has ended.
type runner struct {
	*crew
	unit
	log   *slog.Logger
	meter *metrics.Meter
	stop  context.CancelCauseFunc
	done  chan struct{}

	mu   sync.Mutex
	said struct{ connector, task condition }
}

// condition is a state, with the trace of a failure. The zero one is that of something that does not exist.
type condition struct {
	state storage.State
	trace string
}

// unsaid differs from every condition.
var unsaid = condition{trace: "unsaid"}

func (c *crew) startRunner(u unit) *runner {
	ctx, stop := context.WithCancelCause(c.lease.Context())
	r := &runner{crew: c, unit: u, log: c.logs.Connectors.With("connector", u.name), stop: stop, done: make(chan struct{})}
	if u.task > 0 {
		r.log = r.log.With("task", u.task)
	}
	r.meter = metrics.New("", u.name, u.task, c.stall)
	r.log = r.meter.Tee(r.log)
	r.said.connector, r.said.task = unsaid, unsaid
	go func() {
		remove := c.board.Add(r.meter)
		r.run(ctx)
		remove()
		close(r.done)
		select {
		case c.freed <- struct{}{}:
		default:
		}
	}()
	return r
}

// wanted returns nil for a connector that is gone, is no longer of our class, or no longer has the task.
func (r *runner) wanted() *storage.Connector {
	if c := r.ledger.Connector(r.name); c != nil && classOf(c) != nil && r.task < task.Tasks(c.Config) {
		return c
	}
	return nil
}

func (r *runner) run(ctx context.Context) {
	for starting := storage.Unassigned; ctx.Err() == nil; starting = storage.Restarting {
		switch c := r.wanted(); {
		case c == nil:
			r.rest(ctx, c, "")
		case c.Target == storage.Pause:
			r.pause(ctx, c, storage.Paused)
		case c.Target == storage.Stop:
			r.pause(ctx, c, storage.Stopped)
		default:
			r.runTask(ctx, c, starting)
		}
	}
	r.rest(ctx, r.wanted(), storage.Unassigned)
}

func (r *runner) pause(ctx context.Context, c *storage.Connector, state storage.State) {
	r.meter.SetKind(KindOf(c.Config))
	r.meter.Set(metrics.Paused, "")
	defer r.guard(ctx, c)()
	r.rest(ctx, c, state)
}

// guard watches the source of a task that does not run, which is when that retains most.
func (r *runner) guard(ctx context.Context, c *storage.Connector) (stop func()) {
	if j := r.host.New(c.Config, new(properties.Report)); j != nil {
		return j.Guard(ctx, r.meter)
	}
	return func() {}
}

// rest runs nothing until ctx ends, or more is wanted.
func (r *runner) rest(ctx context.Context, c *storage.Connector, state storage.State) {
	var whole, task condition
	if c != nil {
		whole.state = state
		if len(tasksOf(c)) > 0 {
			task.state = state
		}
	}
	r.say(whole, task)
	r.await(ctx, func(now *storage.Connector) bool {
		if now == nil || c == nil {
			return now != c
		}
		return now.Target != c.Target || len(now.Tasks) != len(c.Tasks) || !maps.Equal(now.Config, c.Config)
	})
}

// await returns when ctx ends, or the connector is as asked.
func (r *runner) await(ctx context.Context, reached func(*storage.Connector) bool) {
	for changed := r.ledger.Changed(); !reached(r.wanted()) && ctx.Err() == nil; changed = r.ledger.Changed() {
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// runTask returns when the task has been stopped for something else.
func (r *runner) runTask(ctx context.Context, c *storage.Connector, starting storage.State) {
	r.meter.SetKind(KindOf(c.Config))
	r.meter.Set(metrics.Starting, "")
	r.say(condition{state: storage.Running}, condition{state: starting})
	work, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	var task sync.WaitGroup
	defer task.Wait()
	task.Go(func() { r.persevere(work, c) })

	retries := c.Retries
	r.await(ctx, func(now *storage.Connector) bool {
		if now == nil || now.Target != storage.Start || now.Restarts != c.Restarts || !maps.Equal(now.Config, c.Config) {
			return true
		}
		asked := now.Retries != retries
		retries = now.Retries
		return asked && r.failing()
	})
	switch now := r.wanted(); {
	case now == nil || now.Target == storage.Stop:
		stop(errLast)
	case ctx.Err() != nil:
		stop(context.Cause(ctx))
	default:
		stop(plugin.ErrRestarting)
	}
}

func (r *runner) failing() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.said.task.state == storage.Failed
}

// say reports what has changed.
func (r *runner) say(whole, task condition) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.said.task != task {
		r.reporter.Task(r.name, r.task, r.status(task))
	}
	if r.said.connector != whole && r.task == 0 {
		r.reporter.Connector(r.name, r.status(whole))
	}
	r.said.connector, r.said.task = whole, task
}

func (r *runner) status(c condition) storage.Status {
	status := storage.Status{State: c.state, Worker: r.self.ID, Generation: r.plan.Load().Generation}
	if now := r.wanted(); now != nil {
		status.Version = &classOf(now).Version
	}
	if c.trace != "" {
		status.Trace = &c.trace
	}
	return status
}
