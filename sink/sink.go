// Package sink is the contract between a store of changes and whoever fills it.
package sink

import (
	"context"
	"fmt"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
)

// Sink stores changes together with the position that they lead to. Its
// methods are called one at a time, Resume first. After an error it is only
// fit to be closed.
type Sink interface {
	// Resume returns the last cut, and from then on shuts out other writers:
	// of two that resumed from the same cut, at most one can store more changes.
	Resume(ctx context.Context) (envelope.Checkpoint, error)

	// Copy announces a copy of every table, which the next cut completes.
	Copy(ctx context.Context) error

	// Draft makes the changes of that copy so far durable, along with a checkpoint
	// that Resume returns as its own's Draft, up to the next cut. They do not count yet.
	Draft(ctx context.Context, at envelope.Checkpoint) error

	// ResumeCopy is Copy for one that starts with the changes of that draft.
	ResumeCopy(ctx context.Context) error

	// Write takes a change, and blocks while the sink's buffers are full.
	// The change does not count until the next cut.
	Write(ctx context.Context, change *envelope.Change) error

	// Cut makes the changes since the last cut durable, all or none, along
	// with the checkpoint. There may be no changes.
	Cut(ctx context.Context, at envelope.Checkpoint) error
}

// ErrFenced means that another writer has taken over.
var ErrFenced = check.Errorf("another process has taken over this mirror").WithFix("run only one")

// ErrLost means that the sink's checkpoints were deleted under it, and the mirror's position with them.
var ErrLost = fmt.Errorf("%w: its stage was deleted or emptied", envelope.ErrNeedsSnapshot)
