package tablestate

import (
	"context"
	"sync"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source"
)

// SequencedReceiver numbers the changes that it passes on to a source.Receiver. Once Change or Commit has failed,
// every later call of either returns that failure, so the replication stream learns of one that a re-snapshot met.
// The methods that it declares are safe for concurrent use.
type SequencedReceiver struct {
	source.Receiver

	mu     sync.Mutex
	seq    uint64
	failed error
}

// NewSequencedReceiver wraps a Receiver so that a replication stream and a re-snapshot can share it.
func NewSequencedReceiver(to source.Receiver) *SequencedReceiver {
	return &SequencedReceiver{Receiver: to}
}

// Change sets the change's Seq, and delivers the change.
func (r *SequencedReceiver) Change(ctx context.Context, c *envelope.Change) error {
	return r.ChangeThrough(ctx, c, nil)
}

// A TakeFunc returns the change to deliver in place of another, which may be nil.
type TakeFunc func(*envelope.Change) (*envelope.Change, error)

// ChangeThrough is Change for what take, unless it is nil, makes of a change. No other change and no checkpoint comes
// between the two. An error of take is no failure of the receiver.
func (r *SequencedReceiver) ChangeThrough(ctx context.Context, c *envelope.Change, take TakeFunc) (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.failed == nil && take != nil {
		if c, err = take(c); c == nil || err != nil {
			return err
		}
	}
	if r.failed == nil {
		c.Seq, r.seq = r.seq, r.seq+1
		r.failed = r.Receiver.Change(ctx, c)
	}
	return r.failed
}

// Locked calls do while no change or checkpoint is being delivered.
func (r *SequencedReceiver) Locked(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

// Due implements source.Receiver. It is also true after a failure, so that a Commit reports the failure.
func (r *SequencedReceiver) Due() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.failed != nil || r.Receiver.Due()
}

// Commit implements source.Receiver.
func (r *SequencedReceiver) Commit(ctx context.Context, at envelope.Checkpoint) error {
	return r.commit(ctx, at, func() {})
}

// commit calls complete after the checkpoint's last change, and then stores the checkpoint.
func (r *SequencedReceiver) commit(ctx context.Context, at envelope.Checkpoint, complete func()) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.failed == nil {
		complete()
		r.failed = r.Receiver.Commit(ctx, at)
	}
	return r.failed
}

// Err returns the receiver's failure, if it has had one.
func (r *SequencedReceiver) Err() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.failed
}
