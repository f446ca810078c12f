// Package tablestate lets a source's stream and a copy beside it share a receiver.
package tablestate

import (
	"context"
	"sync"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source"
)

// SequencedReceiver numbers the changes. Once the receiver has failed, it fails for both.
// Change, Due, Commit and Err are safe for concurrent use.
type SequencedReceiver struct {
	source.Receiver

	mu     sync.Mutex
	seq    uint64
	failed error
}

// NewSequencedReceiver returns a receiver's.
func NewSequencedReceiver(to source.Receiver) *SequencedReceiver {
	return &SequencedReceiver{Receiver: to}
}

// Change sets the change's Seq.
func (o *SequencedReceiver) Change(ctx context.Context, c *envelope.Change) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.failed == nil {
		c.Seq, o.seq = o.seq, o.seq+1
		o.failed = o.Receiver.Change(ctx, c)
	}
	return o.failed
}

// Due is true after a failure too, so that a Commit reports it.
func (o *SequencedReceiver) Due() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.failed != nil || o.Receiver.Due()
}

// Commit implements source.Receiver.
func (o *SequencedReceiver) Commit(ctx context.Context, at envelope.Checkpoint) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.failed == nil {
		o.failed = o.Receiver.Commit(ctx, at)
	}
	return o.failed
}

// Err returns the receiver's failure, if it has had one.
func (o *SequencedReceiver) Err() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.failed
}
