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
	leaseName = "hold"
	// leaseDuration is how long a lease outlasts its owner.
	leaseDuration = 3 * Heartbeat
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
func (store Store) Pause(ctx context.Context) (PauseRequest, error) {
	l, _, err := read[leaseRecord](ctx, store, leaseName)
	if time.Now().After(l.Expires) {
		return PauseRequest{}, err
	}
	return l.Pause, err
}

// A Lease is the exclusive right to make pause requests. It guarantees nothing about the mirror: whoever needs the
// mirror to stay paused has to check afterwards that it did.
type Lease struct {
	store   Store
	mu      sync.Mutex
	record  leaseRecord
	stop    context.CancelFunc
	renewal sync.WaitGroup
}

// ErrLeaseHeld means that another command has the Lease.
var ErrLeaseHeld = errors.New("another verify is in progress")

// AcquireLease takes the lease, and renews it in the background until Release.
func (store Store) AcquireLease(ctx context.Context) (*Lease, error) {
	earlier, found, err := read[leaseRecord](ctx, store, leaseName)
	if found && time.Now().After(earlier.Expires) {
		err = store.Objects.Delete(ctx, store.path(leaseName))
	}
	lease := &Lease{store: store, record: leaseRecord{Owner: rand.Text(), Expires: time.Now().Add(leaseDuration)}}
	if err == nil {
		err = store.Objects.Create(ctx, store.path(leaseName), encode(lease.record))
	}
	if errors.Is(err, fs.ErrExist) {
		return nil, ErrLeaseHeld
	} else if err != nil {
		return nil, err
	}
	ctx, lease.stop = context.WithCancel(ctx)
	lease.renewal.Go(func() {
		for retry.Sleep(ctx, Heartbeat) == nil {
			_ = lease.renew(ctx, nil) // If this renewal fails, the next one still comes before the lease expires.
		}
	})
	return lease, nil
}

// RequestPause replaces the current pause request.
func (l *Lease) RequestPause(ctx context.Context, pause PauseRequest) error {
	return l.renew(ctx, &pause)
}

func (l *Lease) renew(ctx context.Context, pause *PauseRequest) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.record.Expires = time.Now().Add(leaseDuration)
	if pause != nil {
		l.record.Pause = *pause
	}
	return l.store.Objects.Replace(ctx, l.store.path(leaseName), encode(l.record))
}

// Release gives up the lease, even after the context has ended. If that fails, the lease expires.
func (l *Lease) Release(ctx context.Context) {
	l.stop()
	l.renewal.Wait()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), Heartbeat)
	defer cancel()
	_ = l.store.Objects.Delete(ctx, l.store.path(leaseName))
}
