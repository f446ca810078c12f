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

// errFinalStop is the cause of a stop that no run follows.
var errFinalStop = errors.New("stopped")

// taskSet is the runners of one lease. Only the herder's goroutine calls its methods.
type taskSet struct {
	*Herder
	lease      *group.Lease
	reporter   *storage.Reporter
	assignment atomic.Pointer[group.Assignment]
	runners    map[string]*runner
	// runnerEnded rings when a runner has ended. fatal gets the failure of an essential connector.
	runnerEnded chan struct{}
	fatal       chan error
}

func (h *Herder) newTaskSet(ctx context.Context, lease *group.Lease) (*taskSet, error) {
	reporter, err := h.store.NewReporter(ctx, lease.Check)
	return &taskSet{Herder: h, lease: lease, reporter: reporter, runners: map[string]*runner{}, runnerEnded: make(chan struct{}, 1), fatal: make(chan error, 1)}, err
}

// apply starts and stops runners, and waits for none.
func (c *taskSet) apply(assignment *group.Assignment) {
	c.assignment.Store(assignment)
	for _, name := range c.held() {
		if !assignment.IsMine(name) {
			c.runners[name].stop(plugin.ErrRestarting)
		}
	}
	for _, name := range assignment.Tasks() {
		if assignment.IsMine(name) && c.runners[name] == nil {
			c.runners[name] = c.startRunner(parseTaskID(name))
		}
	}
}

// held returns the units whose runners have not ended, in order.
func (c *taskSet) held() []string {
	maps.DeleteFunc(c.runners, func(_ string, r *runner) bool { return ended(r.done) })
	return slices.Sorted(maps.Keys(c.runners))
}

func (c *taskSet) stopAll(cause error) {
	for _, r := range c.runners {
		r.stop(cause)
	}
	for _, r := range c.runners {
		<-r.done
	}
	ctx, cancel := context.WithTimeout(c.lease.Context(), reportTimeout)
	defer cancel()
	_ = c.reporter.Close(ctx) // the API knows a worker's statuses for stale once it has left
}

func ended(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}
