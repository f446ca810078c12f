package herder

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/connect/task"
	"github.com/tailrace-cdc/tailrace/internal/metrics"
)

// attempt is the task.Watcher of one run of a task. It reports a stalled task as FAILED instead of RUNNING.
type attempt struct {
	*runner
	started, alive, stored atomic.Bool
	wake                   chan struct{}
}

func (a *attempt) run(ctx context.Context, connector task.Connector) error {
	a.wake = make(chan struct{}, 1)
	var watching sync.WaitGroup
	defer watching.Wait()
	over := make(chan struct{})
	defer close(over)
	watching.Go(func() { a.watch(over, connector.RetryPolicy().StallFix) })
	return connector.Run(ctx, a.task, a.lease, a)
}

// watch reports the task as failed while it makes no progress, and as running otherwise, until over is closed.
func (a *attempt) watch(over <-chan struct{}, fix string) {
	ticker := time.NewTicker(min(a.stallTimeout/4, time.Second))
	defer ticker.Stop()
	for last, stuck := time.Now(), false; ; {
		select {
		case <-over:
			return
		case <-a.wake:
		case <-ticker.C:
		}
		switch {
		case a.alive.Swap(false):
			a.meter.Alive()
			last = time.Now()
			if stuck {
				a.log.Info("the task is making progress again")
			}
			stuck = false
			if a.started.Load() {
				a.reportStatus(running, running)
			}
		case !stuck && time.Since(last) > a.stallTimeout:
			stuck = true
			a.log.Warn("the task has not moved", "for", a.stallTimeout, "fix", fix)
			a.reportStatus(running, failed("The task has not moved for %s; %s.\nIt continues by itself when the cause is gone.", a.stallTimeout, fix))
		}
	}
}

// Started implements task.Watcher.
func (a *attempt) Started() {
	a.meter.Started()
	a.started.Store(true)
	a.Alive()
	select {
	case a.wake <- struct{}{}:
	default:
	}
}

// Alive implements task.Watcher.
func (a *attempt) Alive() {
	if !a.alive.Load() {
		a.alive.Store(true)
	}
}

// Stored implements task.Watcher.
func (a *attempt) Stored() { a.stored.Store(true) }

// Uses implements task.Watcher.
func (a *attempt) Uses(topic string) {
	if a.tracksTopics {
		a.reporter.Topic(a.name, topic)
	}
}

// Meter implements task.Watcher.
func (a *attempt) Meter() *metrics.Meter { return a.meter }
