package tablestate

import (
	"context"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/retry"
)

const (
	// LongestRetryPause is the longest that a quarantined table waits between two attempts.
	LongestRetryPause = time.Hour

	// maxAwaitedFailures is the number of quarantines in a row after which a run that stops when it has caught up no
	// longer waits for the table.
	maxAwaitedFailures = 2
)

// quarantineBackoff paces the attempts at a quarantined table. The first attempt has no pause.
var quarantineBackoff = retry.Backoff{First: 5 * time.Second, Longest: LongestRetryPause}

// Quarantine stops following a table for a cause that a snapshot would run into as well. It leaves ResnapshotWanted as
// it is, since only the source knows whether another attempt makes sense.
func (s *Set[K, L, T]) Quarantine(ctx context.Context, t T, cause error, stoppedIn uint64) {
	state := t.state()
	state.Next = nil
	if state.failures > 0 {
		state.NotBefore = time.Now().Add(quarantineBackoff.After(state.failures))
	}
	state.failures++
	s.opts.Logger.ErrorContext(ctx, "the table is quarantined, and keeps its last rows until the cause is gone",
		"table", s.current(t).String(), "cause", cause)
	s.setStatus(t, envelope.Quarantined, cause.Error(), stoppedIn)
}
