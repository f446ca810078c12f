package snapshot

import (
	"context"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/retry"
)

const (
	// maxRowsPerStep is the most rows that pass between two readings of the clock.
	maxRowsPerStep = 256
	// maxBurst is how much lost time a Throttle makes up for. A longer stall earns no longer burst.
	maxBurst = 100 * time.Millisecond
)

// Throttle limits the rate at which a snapshot's rows are read. It is not safe for concurrent use.
type Throttle struct {
	// A step is about a hundredth of a second's rows, since a sleep for each row would cost more than the row.
	rowsPerSecond, rowsPerStep int
	// rows counts the rows of the current step.
	rows int
	// due is the earliest time at which the finished steps may have passed.
	due time.Time
}

// NewThrottle returns a Throttle whose clock starts now. A rate of 0 means no limit.
func NewThrottle(rowsPerSecond int) *Throttle {
	return &Throttle{rowsPerSecond: rowsPerSecond, rowsPerStep: min(maxRowsPerStep, 1+rowsPerSecond/100), due: time.Now()}
}

// Wait counts one row, and sleeps if the rows are ahead of the rate. It fails only if ctx ends during that sleep.
func (t *Throttle) Wait(ctx context.Context) error {
	if t.rowsPerSecond <= 0 {
		return nil
	}
	t.rows++
	if t.rows < t.rowsPerStep {
		return nil
	}
	t.rows = 0
	now := time.Now()
	if earliest := now.Add(-maxBurst); t.due.Before(earliest) {
		t.due = earliest
	}
	t.due = t.due.Add(time.Duration(t.rowsPerStep) * time.Second / time.Duration(t.rowsPerSecond))
	return retry.Sleep(ctx, t.due.Sub(now))
}
