package herder

import (
	"context"
	"fmt"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/connect/storage"
	"github.com/tailrace-cdc/tailrace/internal/connect/task"
	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/internal/retry"
)

// firstPauseDivisor is how many times shorter the first pause is than the longest.
const firstPauseDivisor = 32

var running = condition{state: storage.Running}

func failed(format string, args ...any) condition {
	return condition{storage.Failed, fmt.Sprintf(format, args...)}
}

// runWithRetry runs a task, and runs it again after each transient failure. Each attempt resolves the config again, and
// so picks up a rotated secret.
func (r *runner) runWithRetry(ctx context.Context, c *storage.Connector) {
	// A connector that came as a file is not retried until it has started once, since its config is the likelier cause.
	mayRetry := !r.failureIsFatal(c)
	var policy task.RetryPolicy
	for retries, first := 0, true; ; retries, first = retries+1, false {
		var report properties.Report
		var err error
		switch connector := r.host.New(c.Config, &report); {
		case connector == nil && first:
			r.fail(ctx, c, report.Err(), failed("%v", report.Err()))
			return
		case connector == nil:
			err = report.Err()
		default:
			if first && mayRetry && r.task == 0 { // Warnings about a file were logged when it was loaded.
				for _, warning := range report.Warnings {
					r.log.WarnContext(ctx, warning.String())
				}
			}
			a, began := &attempt{runner: r}, time.Now()
			policy, err = connector.RetryPolicy(), a.run(ctx, connector)
			mayRetry = mayRetry || a.started.Load()
			if a.stored.Load() || (a.started.Load() && time.Since(began) > r.stallTimeout) {
				retries = 0
			}
		}
		// A config that was valid before can fail only because of a config provider, whose file may be in the middle of
		// a rotation.
		switch transient := retry.IsTransient(err) || report.Errors != nil; {
		case err == nil || r.lease.Check() != nil:
			return
		case ctx.Err() != nil:
			r.log.InfoContext(ctx, "the stop interrupted the task", "at", err)
			return
		case !transient || !mayRetry || retries == policy.MaxRetries:
			r.fail(ctx, c, err, running)
			return
		}
		pause := policy.RetryWait
		// Only unlimited retries start with short pauses. A limited number must last as long as it would in Debezium.
		if policy.MaxRetries < 0 {
			pause = retry.Backoff{First: max(pause/firstPauseDivisor, time.Millisecond), Longest: pause}.After(retries + 1)
		}
		r.log.WarnContext(ctx, "interrupted, and starting again", "in", pause, "cause", err)
		r.reportStatus(running, failed("%v\nThe task tries again by itself.", err))
		r.meter.Set(metrics.Interrupted, err.Error())
		stopGuard := r.guard(ctx, c)
		_ = retry.Sleep(ctx, pause) // ctx is checked after the guard has stopped.
		stopGuard()
		if ctx.Err() != nil {
			return
		}
	}
}

// fail marks the task as failed. If the failure is fatal to the worker, it reports it and returns. Otherwise it waits
// until ctx ends.
func (r *runner) fail(ctx context.Context, c *storage.Connector, err error, ofConnector condition) {
	r.meter.Set(metrics.Failed, err.Error())
	r.reportStatus(ofConnector, failed("%v", err))
	if !r.failureIsFatal(c) {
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
