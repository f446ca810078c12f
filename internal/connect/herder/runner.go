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
	*taskSet
	taskID
	log   *slog.Logger
	meter *metrics.Meter
	stop  context.CancelCauseFunc
	done  chan struct{}

	mu       sync.Mutex
	reported struct{ connector, task condition }
}

// condition is a state, with the trace of a failure. The zero one is that of something that does not exist.
type condition struct {
	state storage.State
	trace string
}

// unreported differs from every condition.
var unreported = condition{trace: "unsaid"}

func (c *taskSet) startRunner(id taskID) *runner {
	ctx, stop := context.WithCancelCause(c.lease.Context())
	r := &runner{taskSet: c, taskID: id, log: c.logs.Connectors.With("connector", id.name), stop: stop, done: make(chan struct{})}
	if id.task > 0 {
		r.log = r.log.With("task", id.task)
	}
	r.meter = metrics.New("", id.name, id.task, c.stallTimeout)
	r.log = r.meter.Tee(r.log)
	r.reported.connector, r.reported.task = unreported, unreported
	go func() {
		remove := c.registry.Add(r.meter)
		r.run(ctx)
		remove()
		close(r.done)
		select {
		case c.runnerEnded <- struct{}{}:
		default:
		}
	}()
	return r
}

// desired returns nil for a connector that is gone, is no longer of our class, or no longer has the task.
func (r *runner) desired() *storage.Connector {
	if c := r.store.Connector(r.name); c != nil && classOf(c) != nil && r.task < task.Tasks(c.Config) {
		return c
	}
	return nil
}

func (r *runner) run(ctx context.Context) {
	for starting := storage.Unassigned; ctx.Err() == nil; starting = storage.Restarting {
		switch c := r.desired(); {
		case c == nil:
			r.idle(ctx, c, "")
		case c.Target == storage.Pause:
			r.pause(ctx, c, storage.Paused)
		case c.Target == storage.Stop:
			r.pause(ctx, c, storage.Stopped)
		default:
			r.runTask(ctx, c, starting)
		}
	}
	r.idle(ctx, r.desired(), storage.Unassigned)
}

func (r *runner) pause(ctx context.Context, c *storage.Connector, state storage.State) {
	r.meter.SetKind(KindOf(c.Config))
	r.meter.Set(metrics.Paused, "")
	defer r.guard(ctx, c)()
	r.idle(ctx, c, state)
}

// guard watches the source of a task that does not run, which is when that retains most.
func (r *runner) guard(ctx context.Context, c *storage.Connector) (stop func()) {
	if connector := r.host.New(c.Config, new(properties.Report)); connector != nil {
		return connector.Guard(ctx, r.meter)
	}
	return func() {}
}

// idle runs nothing until ctx ends, or more is wanted.
func (r *runner) idle(ctx context.Context, c *storage.Connector, state storage.State) {
	var ofConnector, task condition
	if c != nil {
		ofConnector.state = state
		if len(tasksOf(c)) > 0 {
			task.state = state
		}
	}
	r.reportStatus(ofConnector, task)
	r.await(ctx, func(now *storage.Connector) bool {
		if now == nil || c == nil {
			return now != c
		}
		return now.Target != c.Target || len(now.Tasks) != len(c.Tasks) || !maps.Equal(now.Config, c.Config)
	})
}

// await returns when ctx ends, or the connector is as asked.
func (r *runner) await(ctx context.Context, reached func(*storage.Connector) bool) {
	for changed := r.store.Changed(); !reached(r.desired()) && ctx.Err() == nil; changed = r.store.Changed() {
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
	r.reportStatus(condition{state: storage.Running}, condition{state: starting})
	work, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	var task sync.WaitGroup
	defer task.Wait()
	task.Go(func() { r.runWithRetry(work, c) })

	retries := c.Retries
	r.await(ctx, func(now *storage.Connector) bool {
		if now == nil || now.Target != storage.Start || now.Restarts != c.Restarts || !maps.Equal(now.Config, c.Config) {
			return true
		}
		asked := now.Retries != retries
		retries = now.Retries
		return asked && r.failing()
	})
	switch now := r.desired(); {
	case now == nil || now.Target == storage.Stop:
		stop(errFinalStop)
	case ctx.Err() != nil:
		stop(context.Cause(ctx))
	default:
		stop(plugin.ErrRestarting)
	}
}

func (r *runner) failing() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.reported.task.state == storage.Failed
}

// reportStatus reports what has changed.
func (r *runner) reportStatus(ofConnector, task condition) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.reported.task != task {
		r.reporter.Task(r.name, r.task, r.status(task))
	}
	if r.reported.connector != ofConnector && r.task == 0 {
		r.reporter.Connector(r.name, r.status(ofConnector))
	}
	r.reported.connector, r.reported.task = ofConnector, task
}

func (r *runner) status(c condition) storage.Status {
	status := storage.Status{State: c.state, Worker: r.self.ID, Generation: r.assignment.Load().Generation}
	if now := r.desired(); now != nil {
		status.Version = &classOf(now).Version
	}
	if c.trace != "" {
		status.Trace = &c.trace
	}
	return status
}
