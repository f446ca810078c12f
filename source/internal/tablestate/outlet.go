// Package tablestate lets a source's stream and a copy beside it share a receiver.
package tablestate

import (
	"context"
	"sync"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source"
)

// Outlet numbers the changes. Once the receiver has failed, it fails for both.
// Change, Due, Commit and Err are safe for concurrent use.
type Outlet struct {
	source.Receiver

	mu     sync.Mutex
	seq    uint64
	failed error
}

// New returns a receiver's.
func New(to source.Receiver) *Outlet { return &Outlet{Receiver: to} }

// Change sets the change's Seq.
func (o *Outlet) Change(ctx context.Context, c *envelope.Change) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.failed == nil {
		c.Seq, o.seq = o.seq, o.seq+1
		o.failed = o.Receiver.Change(ctx, c)
	}
	return o.failed
}

// Due is true after a failure too, so that a Commit reports it.
func (o *Outlet) Due() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.failed != nil || o.Receiver.Due()
}

// Commit implements source.Receiver.
func (o *Outlet) Commit(ctx context.Context, at envelope.Checkpoint) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.failed == nil {
		o.failed = o.Receiver.Commit(ctx, at)
	}
	return o.failed
}

// Err returns the receiver's failure, if it has had one.
func (o *Outlet) Err() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.failed
}
