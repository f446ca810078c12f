package metastore

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"sync"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/retry"
)

const (
	holdName = "hold"
	// leaseDuration is how long a lease outlasts its owner.
	holdLease = 3 * Heartbeat
)

// PauseRequest asks a process to pause for verify. The zero PauseRequest asks for nothing.
type PauseRequest struct {
	ID string `json:"id"`
	// Before is the commit position to reach first, or 0 to pause at once.
	Before uint64 `json:"before,omitempty"`
}

// leaseRecord is the stored form of a Lease.
type leaseRecord struct {
	Owner   string       `json:"owner"`
	Pause   PauseRequest `json:"halt,omitzero"`
	Expires time.Time    `json:"expires"`
}

// Pause returns the current pause request, which is zero once its lease has expired.
func (h Store) Pause(ctx context.Context) (PauseRequest, error) {
	l, _, err := read[leaseRecord](ctx, h, holdName)
	if time.Now().After(l.Expires) {
		return PauseRequest{}, err
	}
	return l.Pause, err
}

// A Lease is the exclusive right to make pause requests. It guarantees nothing about the mirror: whoever needs the
// mirror to stay paused has to check afterwards that it did.
type Lease struct {
	home    Store
	mu      sync.Mutex
	lease   leaseRecord
	stop    context.CancelFunc
	renewal sync.WaitGroup
}

// ErrLeaseHeld means that another command has the Lease.
var ErrLeaseHeld = errors.New("another verify is in progress")

// AcquireLease takes the lease, and renews it in the background until Release.
func (h Store) AcquireLease(ctx context.Context) (*Lease, error) {
	earlier, found, err := read[leaseRecord](ctx, h, holdName)
	if found && time.Now().After(earlier.Expires) {
		err = h.Objects.Delete(ctx, h.path(holdName))
	}
	hold := &Lease{home: h, lease: leaseRecord{Owner: rand.Text(), Expires: time.Now().Add(holdLease)}}
	if err == nil {
		err = h.Objects.Create(ctx, h.path(holdName), encode(hold.lease))
	}
	if errors.Is(err, fs.ErrExist) {
		return nil, ErrLeaseHeld
	} else if err != nil {
		return nil, err
	}
	ctx, hold.stop = context.WithCancel(ctx)
	hold.renewal.Go(func() {
		for retry.Sleep(ctx, Heartbeat) == nil {
			_ = hold.renew(ctx, nil) // If this renewal fails, the next one still comes before the lease expires.
		}
	})
	return hold, nil
}

// RequestPause replaces the current pause request.
func (h *Lease) RequestPause(ctx context.Context, halt PauseRequest) error {
	return h.renew(ctx, &halt)
}

func (h *Lease) renew(ctx context.Context, halt *PauseRequest) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lease.Expires = time.Now().Add(holdLease)
	if halt != nil {
		h.lease.Pause = *halt
	}
	return h.home.Objects.Replace(ctx, h.home.path(holdName), encode(h.lease))
}

// Release gives up the lease, even after the context has ended. If that fails, the lease expires.
func (h *Lease) Release(ctx context.Context) {
	h.stop()
	h.renewal.Wait()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), Heartbeat)
	defer cancel()
	_ = h.home.Objects.Delete(ctx, h.home.path(holdName))
}
