package herder

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/connect/group"
	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/connect/storage"
)

const reportTimeout = 2 * time.Second

// errFinalStop is the cause of a stop after which the task is not started again, here or on another worker.
var errFinalStop = errors.New("stopped")

// taskSet holds the runners that exist under one lease. Only the herder's goroutine calls its methods.
type taskSet struct {
	*Herder
	lease      *group.Lease
	reporter   *storage.Reporter
	assignment atomic.Pointer[group.Assignment]
	runners    map[string]*runner
	// runnerEnded is signalled when a runner has ended. fatal receives the failure of a connector that ends the worker.
	runnerEnded chan struct{}
	fatal       chan error
}

func (h *Herder) newTaskSet(ctx context.Context, lease *group.Lease) (*taskSet, error) {
	reporter, err := h.store.NewReporter(ctx, lease.Check)
	return &taskSet{Herder: h, lease: lease, reporter: reporter, runners: map[string]*runner{}, runnerEnded: make(chan struct{}, 1), fatal: make(chan error, 1)}, err
}

// apply starts and stops runners to match an assignment. It does not wait for them.
func (ts *taskSet) apply(assignment *group.Assignment) {
	ts.assignment.Store(assignment)
	for _, name := range ts.held() {
		if !assignment.IsMine(name) {
			ts.runners[name].stop(plugin.ErrRestarting)
		}
	}
	for _, name := range assignment.Tasks() {
		if assignment.IsMine(name) && ts.runners[name] == nil {
			ts.runners[name] = ts.startRunner(parseTaskID(name))
		}
	}
}

// held returns, in order, the tasks whose runners have not ended.
func (ts *taskSet) held() []string {
	maps.DeleteFunc(ts.runners, func(_ string, r *runner) bool { return ended(r.done) })
	return slices.Sorted(maps.Keys(ts.runners))
}

// stopAll stops every runner, waits for them, and flushes their last statuses.
func (ts *taskSet) stopAll(cause error) {
	for _, r := range ts.runners {
		r.stop(cause)
	}
	for _, r := range ts.runners {
		<-r.done
	}
	ctx, cancel := context.WithTimeout(ts.lease.Context(), reportTimeout)
	defer cancel()
	// A lost status does no harm, since the API treats the statuses of a worker that has left as stale.
	_ = ts.reporter.Close(ctx)
}

func ended(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}
