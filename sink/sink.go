// Package sink defines Sink, the interface of a durable store of changes. A mirror's pipeline writes to one.
package sink

import (
	"context"
	"fmt"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
)

// Sink stores changes together with the position that they lead to. Its methods are called one at a time, and Resume is
// called first. After an error, a sink can only be closed.
type Sink interface {
	// Resume returns the last checkpoint, and from then on fences off other writers. Of two writers that resumed from
	// the same checkpoint, at most one can store more changes.
	Resume(ctx context.Context) (envelope.Checkpoint, error)

	// Copy announces a snapshot of every table, which the next call of Cut completes.
	Copy(ctx context.Context) error

	// Draft makes the snapshot's changes so far durable, together with a snapshot checkpoint. Until the next call of
	// Cut, Resume returns that checkpoint in the field Draft. The changes do not take effect yet.
	Draft(ctx context.Context, at envelope.Checkpoint) error

	// ResumeCopy announces a snapshot as Copy does, but one that starts with the changes up to the last snapshot
	// checkpoint.
	ResumeCopy(ctx context.Context) error

	// Write accepts a change, and blocks while the sink's buffers are full. The change does not take effect until the
	// next call of Cut.
	Write(ctx context.Context, change *envelope.Change) error

	// Cut commits a checkpoint. It makes the checkpoint and the changes since the previous one durable, all or none.
	// There may be no changes.
	Cut(ctx context.Context, at envelope.Checkpoint) error
}

// ErrFenced means that another writer has taken over.
var ErrFenced = check.Errorf("another process has taken over this mirror").WithFix("run only one")

// ErrLost means that the sink's checkpoints, and with them the mirror's position, were deleted while the sink was open.
var ErrLost = fmt.Errorf("%w: its staging area was deleted or emptied", envelope.ErrNeedsSnapshot)
