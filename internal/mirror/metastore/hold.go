package metastore

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"sync"
	"time"
)

const (
	holdName = "hold"
	// holdLease is how long a hold outlasts its owner.
	holdLease = 3 * Heartbeat
)

// Halt asks a process to stand still. The zero one asks nothing.
type Halt struct {
	ID string `json:"id"`
	// Before is the commit position to go on to first, or 0 to stop where it is.
	Before uint64 `json:"before,omitempty"`
}

type lease struct {
	Owner   string    `json:"owner"`
	Halt    Halt      `json:"halt,omitzero"`
	Expires time.Time `json:"expires"`
}

// Halt returns the one that is asked for now.
func (h Home) Halt(ctx context.Context) (Halt, error) {
	l, _, err := read[lease](ctx, h, holdName)
	if time.Now().After(l.Expires) {
		return Halt{}, err
	}
	return l.Halt, err
}

// A Hold is the right to ask for halts. It only keeps order: whoever needs a
// mirror to stand still has to check afterwards that it did.
type Hold struct {
	home    Home
	mu      sync.Mutex
	lease   lease
	stop    context.CancelFunc
	renewal sync.WaitGroup
}

// ErrHeld says that someone else has the Hold.
var ErrHeld = errors.New("another verify is under way")

// Hold takes it, and keeps it until Release.
func (h Home) Hold(ctx context.Context) (*Hold, error) {
	earlier, found, err := read[lease](ctx, h, holdName)
	if found && time.Now().After(earlier.Expires) {
		err = h.Store.Delete(ctx, h.path(holdName))
	}
	hold := &Hold{home: h, lease: lease{Owner: rand.Text(), Expires: time.Now().Add(holdLease)}}
	if err == nil {
		err = h.Store.Create(ctx, h.path(holdName), encode(hold.lease))
	}
	if errors.Is(err, fs.ErrExist) {
		return nil, ErrHeld
	} else if err != nil {
		return nil, err
	}
	ctx, hold.stop = context.WithCancel(ctx)
	hold.renewal.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(Heartbeat):
				_ = hold.renew(ctx, nil) // the next may do
			}
		}
	})
	return hold, nil
}

// Ask replaces the halt.
func (h *Hold) Ask(ctx context.Context, halt Halt) error { return h.renew(ctx, &halt) }

func (h *Hold) renew(ctx context.Context, halt *Halt) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.lease.Expires = time.Now().Add(holdLease); halt != nil {
		h.lease.Halt = *halt
	}
	return h.home.Store.Replace(ctx, h.home.path(holdName), encode(h.lease))
}

// Release works after the context has ended. If it fails, the hold expires.
func (h *Hold) Release(ctx context.Context) {
	h.stop()
	h.renewal.Wait()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), Heartbeat)
	defer cancel()
	_ = h.home.Store.Delete(ctx, h.home.path(holdName))
}
