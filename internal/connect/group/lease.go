package group

import (
	"context"
	"errors"
	"sync/atomic"
	"time"
)

// ErrLost says that the group may have rebalanced without this worker.
var ErrLost = errors.New("this worker has lost its membership of the group")

// Lease is a worker's right to run its tasks. It lasts for as long as the coordinator is sure to count the worker as a
// member: a little less than a session timeout from the sending of the last heartbeat that was answered. So it expires
// by itself in a process that is frozen or cut off, before another worker is given the tasks. A lost lease is never
// regained.
type Lease struct {
	ctx   context.Context
	end   context.CancelFunc
	until atomic.Pointer[time.Time] // nil for no limit
}

// NewLease returns a lease that has no expiry until it is first renewed.
func NewLease() *Lease {
	l := new(Lease)
	l.ctx, l.end = context.WithCancel(context.Background())
	return l
}

// Context returns a context that ends when the loss of the lease is noticed.
func (l *Lease) Context() context.Context { return l.ctx }

// Check returns ErrLost if the lease has ended. It also reads the wall clock, since the monotonic clock stops while a
// machine is suspended.
func (l *Lease) Check() error {
	if until, now := l.until.Load(), time.Now(); until != nil && (now.After(*until) || now.Round(0).After(*until)) {
		l.end()
	}
	if l.ctx.Err() != nil {
		return ErrLost
	}
	return nil
}

// renew extends a lease that has not ended, counting from when the answered request was sent.
func (l *Lease) renew(sent time.Time, session time.Duration) {
	if until, last := sent.Add(session-session/10), l.until.Load(); l.Check() == nil && (last == nil || until.After(*last)) {
		l.until.Store(&until)
	}
}
