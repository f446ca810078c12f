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

// A runner keeps one task in the state that the config store asks for, and reports its status. It starts a run of the
// task only after the previous run has ended.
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

// condition is a state, with the trace of a failure. The zero value means that the connector or task does not exist.
type condition struct {
	state storage.State
	trace string
}

// unreported differs from every real condition, so the first report is always written.
var unreported = condition{trace: "unsaid"}

func (ts *taskSet) startRunner(id taskID) *runner {
	ctx, stop := context.WithCancelCause(ts.lease.Context())
	r := &runner{taskSet: ts, taskID: id, log: ts.logs.Connectors.With("connector", id.name), stop: stop, done: make(chan struct{})}
	if id.task > 0 {
		r.log = r.log.With("task", id.task)
	}
	r.meter = metrics.New("", id.name, id.task, ts.stallTimeout)
	r.log = r.meter.Tee(r.log)
	r.reported.connector, r.reported.task = unreported, unreported
	go func() {
		remove := ts.registry.Add(r.meter)
		r.run(ctx)
		remove()
		close(r.done)
		select {
		case ts.runnerEnded <- struct{}{}:
		default:
		}
	}()
	return r
}

// desired returns the connector's stored state. It returns nil if the connector is deleted, its class is unsupported,
// or it no longer has this task.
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

// guard monitors the source of a task that is not running, which is when the source retains the most log.
func (r *runner) guard(ctx context.Context, c *storage.Connector) (stop func()) {
	if connector := r.host.New(c.Config, new(properties.Report)); connector != nil {
		return connector.Guard(ctx, r.meter)
	}
	return func() {}
}

// idle reports a state, and then waits until ctx ends or the connector's desired state changes.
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

// await waits until ctx ends, or reached accepts the connector's desired state.
func (r *runner) await(ctx context.Context, reached func(*storage.Connector) bool) {
	for changed := r.store.Changed(); !reached(r.desired()) && ctx.Err() == nil; changed = r.store.Changed() {
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// runTask runs the task until ctx ends or the desired state calls for a stop or a restart, and waits for it to stop.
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

// reportStatus writes the connector's and the task's status, if they have changed.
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
