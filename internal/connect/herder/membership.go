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

// membership is the worker's state in its group. It is replaced as a whole at each change.
type membership struct {
	// assignment and lease are nil while the worker is outside the group, and outsideCause then says why. Before the
	// first attempt to join, outsideCause is nil too.
	assignment   *group.Assignment
	lease        *group.Lease
	outsideCause error
	// reporter writes statuses under this lease.
	reporter *storage.Reporter
	// leaderChanged is closed when there is a new leader, or none.
	leaderChanged chan struct{}
}

func (h *Herder) setMembership(next *membership) {
	h.mu.Lock()
	defer h.mu.Unlock()
	last := h.membership
	next.leaderChanged = last.leaderChanged
	if last.assignment == nil || next.assignment == nil || last.assignment.Leader != next.assignment.Leader {
		close(last.leaderChanged)
		next.leaderChanged = make(chan struct{})
	}
	h.membership = next
}

func (h *Herder) currentMembership() *membership {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.membership
}

// Health says whether a worker can run connectors.
type Health byte

// A Waiting worker has no fault, but JVM workers still occupy the group.
const (
	Healthy Health = iota
	Starting
	Waiting
	Unhealthy
)

// Health returns the worker's health, and the reason if it is not Healthy.
func (h *Herder) Health() (Health, error) {
	switch m := h.currentMembership(); {
	case m.assignment != nil:
		if err := cmp.Or(m.lease.Check(), m.reporter.Err()); err != nil {
			return Unhealthy, err
		}
		return Healthy, nil
	case m.outsideCause == nil:
		return Starting, errStarting
	case errors.Is(m.outsideCause, group.ErrOccupied):
		return Waiting, m.outsideCause
	default:
		return Unhealthy, m.outsideCause
	}
}

// RebalanceTimeout is how long the group may take to recover from the loss of a worker.
func (h *Herder) RebalanceTimeout() time.Duration {
	if h.group == nil {
		return time.Second
	}
	return 2 * h.group.Session
}

// awaitMembership waits, for up to RebalanceTimeout, until the worker is in its group.
func (h *Herder) awaitMembership(ctx context.Context) (*membership, error) {
	ctx, cancel := context.WithTimeout(ctx, h.RebalanceTimeout())
	defer cancel()
	for {
		m := h.currentMembership()
		if m.assignment != nil && m.lease.Check() == nil {
			return m, nil
		}
		if !errors.Is(m.outsideCause, group.ErrOccupied) {
			select {
			case <-m.leaderChanged:
				continue
			case <-ctx.Done():
			}
		}
		return nil, RequestError{ErrConflict, "This worker cannot make changes now: " + cmp.Or(m.outsideCause, errStarting).Error()}
	}
}

// Leader returns the worker that makes all config changes, or nil if this worker is the leader. The channel is closed
// when the leader changes.
func (h *Herder) Leader(ctx context.Context) (other *group.Worker, leaderChanged <-chan struct{}, err error) {
	m, err := h.awaitMembership(ctx)
	if err != nil {
		return nil, nil, err
	}
	if m.assignment.Leader != m.assignment.Self {
		other = new(m.assignment.Workers[m.assignment.Leader])
	}
	return other, m.leaderChanged, nil
}

// Peers returns the other workers.
func (h *Herder) Peers() (peers []group.Worker) {
	if assignment := h.currentMembership().assignment; assignment != nil {
		for member, w := range assignment.Workers {
			if member != assignment.Self {
				peers = append(peers, w)
			}
		}
	}
	return peers
}
