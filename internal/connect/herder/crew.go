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

// errLast is the cause of a stop that no run follows.
var errLast = errors.New("stopped")

// crew is the runners of one lease. Only the herder's goroutine calls its methods.
type crew struct {
	*Herder
	lease    *group.Lease
	reporter *storage.Reporter
	plan     atomic.Pointer[group.Assignment]
	runners  map[string]*runner
	// freed rings when a runner has ended. fatal gets the failure of an essential connector.
	freed chan struct{}
	fatal chan error
}

func (h *Herder) newCrew(ctx context.Context, lease *group.Lease) (*crew, error) {
	reporter, err := h.ledger.NewReporter(ctx, lease.Check)
	return &crew{Herder: h, lease: lease, reporter: reporter, runners: map[string]*runner{}, freed: make(chan struct{}, 1), fatal: make(chan error, 1)}, err
}

// follow starts and stops runners, and waits for none.
func (c *crew) follow(plan *group.Assignment) {
	c.plan.Store(plan)
	for _, name := range c.held() {
		if !plan.IsMine(name) {
			c.runners[name].stop(plugin.ErrRestarting)
		}
	}
	for _, name := range plan.Tasks() {
		if plan.IsMine(name) && c.runners[name] == nil {
			c.runners[name] = c.startRunner(parseUnit(name))
		}
	}
}

// held returns the units whose runners have not ended, in order.
func (c *crew) held() []string {
	maps.DeleteFunc(c.runners, func(_ string, r *runner) bool { return ended(r.done) })
	return slices.Sorted(maps.Keys(c.runners))
}

func (c *crew) disband(cause error) {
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
