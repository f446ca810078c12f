package herder

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/connect/storage"
	"github.com/tailrace-cdc/tailrace/internal/connect/task"
	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/internal/retry"
)

// firstPauseShare is how much shorter the first pause is than the longest.
const firstPauseShare = 32

var running = condition{state: storage.Running}

func failed(format string, args ...any) condition {
	return condition{storage.Failed, fmt.Sprintf(format, args...)}
}

// persevere runs a task again after each failure that may pass. Each attempt
// reads the config anew, and so gets a secret that has been rotated.
func (r *runner) persevere(ctx context.Context, c *storage.Connector) {
	// One that came as a file and has never started is not waited for, since its config is the likelier cause.
	patient := !r.essential(c)
	var patience task.RetryPolicy
	for retries, first := 0, true; ; retries, first = retries+1, false {
		var report properties.Report
		var err error
		switch j := r.host.New(c.Config, &report); {
		case j == nil && first:
			r.giveUp(ctx, c, report.Err(), failed("%v", report.Err()))
			return
		case j == nil:
			err = report.Err()
		default:
			if first && patient && r.task == 0 { // the others were shown with their file
				for _, warning := range report.Warnings {
					r.log.WarnContext(ctx, warning.String())
				}
			}
			a, began := &attempt{runner: r}, time.Now()
			patience, err = j.RetryPolicy(), a.run(ctx, j)
			patient = patient || a.started.Load()
			if a.stored.Load() || (a.started.Load() && time.Since(began) > r.stall) {
				retries = 0
			}
		}
		// A config that was in order fails only for a provider, whose file may be in the middle of a rotation.
		switch mayPass := retry.IsTransient(err) || report.Errors != nil; {
		case err == nil || r.lease.Check() != nil:
			return
		case ctx.Err() != nil:
			r.log.InfoContext(ctx, "the stop has cut the task short", "at", err)
			return
		case !mayPass || !patient || retries == patience.MaxRetries:
			r.giveUp(ctx, c, err, running)
			return
		}
		pause := patience.RetryWait
		if patience.MaxRetries < 0 { // a limited number of tries must not be spent sooner than Debezium would
			pause = retry.Backoff{First: max(pause/firstPauseShare, time.Millisecond), Longest: pause}.After(retries + 1)
		}
		r.log.WarnContext(ctx, "interrupted, and starting again", "in", pause, "cause", err)
		r.say(running, failed("%v\nThe task tries again by itself.", err))
		r.meter.Set(metrics.Interrupted, err.Error())
		stopGuard := r.guard(ctx, c)
		_ = retry.Sleep(ctx, pause) // ctx is checked after the guard has stopped.
		stopGuard()
		if ctx.Err() != nil {
			return
		}
	}
}

// giveUp returns when ctx ends, unless the failure ends the worker.
func (r *runner) giveUp(ctx context.Context, c *storage.Connector, err error, whole condition) {
	r.meter.Set(metrics.Failed, err.Error())
	r.say(whole, failed("%v", err))
	if !r.essential(c) {
		r.log.Error("the task has failed, and waits for a restart or another config", "cause", err)
		defer r.guard(ctx, c)()
		<-ctx.Done()
		return
	}
	select {
	case r.fatal <- fmt.Errorf("connector %s: %w", r.name, err):
	default:
	}
}

// attempt is the job.Watcher of one run. It keeps RUNNING from being said of a task that is stuck.
type attempt struct {
	*runner
	started, alive, stored atomic.Bool
	wake                   chan struct{}
}

func (a *attempt) run(ctx context.Context, j task.Job) error {
	a.wake = make(chan struct{}, 1)
	var watching sync.WaitGroup
	defer watching.Wait()
	over := make(chan struct{})
	defer close(over)
	watching.Go(func() { a.watch(over, j.RetryPolicy().StallFix) })
	return j.Run(ctx, a.task, a.lease, a)
}

func (a *attempt) watch(over <-chan struct{}, remedy string) {
	ticker := time.NewTicker(min(a.stall/4, time.Second))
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
				a.log.Info("the task moves again")
			}
			stuck = false
			if a.started.Load() {
				a.say(running, running)
			}
		case !stuck && time.Since(last) > a.stall:
			stuck = true
			a.log.Warn("the task has not moved; "+remedy, "for", a.stall)
			a.say(running, failed("The task has not moved for %s; %s.\nIt goes on by itself once the wait is over.", a.stall, remedy))
		}
	}
}

// Started implements job.Watcher.
func (a *attempt) Started() {
	a.meter.Started()
	a.started.Store(true)
	a.Alive()
	select {
	case a.wake <- struct{}{}:
	default:
	}
}

// Alive implements job.Watcher.
func (a *attempt) Alive() {
	if !a.alive.Load() {
		a.alive.Store(true)
	}
}

// Stored implements job.Watcher.
func (a *attempt) Stored() { a.stored.Store(true) }

// Uses implements job.Watcher.
func (a *attempt) Uses(topic string) {
	if a.tracksTopics {
		a.reporter.Topic(a.name, topic)
	}
}

// Meter implements job.Watcher.
func (a *attempt) Meter() *metrics.Meter { return a.meter }
