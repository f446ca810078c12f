package snapshot

import (
	"time"

	"github.com/tailrace-cdc/tailrace/internal/retry"
)

// SaveBackoff paces the snapshot checkpoints. The pause between two doubles, so that a short snapshot loses little to a
// crash, and a long one loses little to checkpoints, each of which ends the open files.
var SaveBackoff = retry.Backoff{First: 2 * time.Second, Longest: 2 * time.Minute}
