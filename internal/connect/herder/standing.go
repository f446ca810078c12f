package herder

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/connect/group"
	"github.com/tailrace-cdc/tailrace/internal/connect/storage"
)

var (
	errStarting = errors.New("the worker is still starting")
	errLeaving  = errors.New("the worker is leaving its group")
)

// standing is a worker's place in its cluster, for as long as that stays the same.
type standing struct {
	// plan and lease are nil while the worker is outside the group, and outside
	// then says why. It too is nil at the start.
	plan    *group.Assignment
	lease   *group.Lease
	outside error
	// reporter is that of the lease.
	reporter *storage.Reporter
	// over is closed when there is a new leader, or none.
	over chan struct{}
}

func (h *Herder) stand(next *standing) {
	h.mu.Lock()
	defer h.mu.Unlock()
	last := h.standing
	next.over = last.over
	if last.plan == nil || next.plan == nil || last.plan.Leader != next.plan.Leader {
		close(last.over)
		next.over = make(chan struct{})
	}
	h.standing = next
}

func (h *Herder) stands() *standing {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.standing
}

// Health is whether a worker can run connectors.
type Health byte

// A Waiting worker is in order, but JVM workers still have the group.
const (
	Healthy Health = iota
	Starting
	Waiting
	Unhealthy
)

// Health also says why a worker is not Healthy.
func (h *Herder) Health() (Health, error) {
	switch s := h.stands(); {
	case s.plan != nil:
		if err := cmp.Or(s.lease.Check(), s.reporter.Err()); err != nil {
			return Unhealthy, err
		}
		return Healthy, nil
	case s.outside == nil:
		return Starting, errStarting
	case errors.Is(s.outside, group.ErrOccupied):
		return Waiting, s.outside
	default:
		return Unhealthy, s.outside
	}
}

// RebalanceTimeout is how long the group may take to get over the loss of a worker.
func (h *Herder) RebalanceTimeout() time.Duration {
	if h.group == nil {
		return time.Second
	}
	return 2 * h.group.Session
}

// inside waits a while for the worker to be in its group.
func (h *Herder) inside(ctx context.Context) (*standing, error) {
	ctx, cancel := context.WithTimeout(ctx, h.RebalanceTimeout())
	defer cancel()
	for {
		s := h.stands()
		if s.plan != nil && s.lease.Check() == nil {
			return s, nil
		}
		if !errors.Is(s.outside, group.ErrOccupied) {
			select {
			case <-s.over:
				continue
			case <-ctx.Done():
			}
		}
		return nil, RequestError{ErrConflict, "This worker cannot make changes now: " + cmp.Or(s.outside, errStarting).Error()}
	}
}

// Leader returns the worker that makes changes, one at a time, or nil if that is
// this one. The channel is closed when that no longer holds.
func (h *Herder) Leader(ctx context.Context) (other *group.Worker, over <-chan struct{}, err error) {
	s, err := h.inside(ctx)
	if err != nil {
		return nil, nil, err
	}
	if s.plan.Leader != s.plan.Self {
		other = new(s.plan.Workers[s.plan.Leader])
	}
	return other, s.over, nil
}

// Peers returns the other workers.
func (h *Herder) Peers() (peers []group.Worker) {
	if plan := h.stands().plan; plan != nil {
		for member, w := range plan.Workers {
			if member != plan.Self {
				peers = append(peers, w)
			}
		}
	}
	return peers
}
