// Package retry says which failures are worth another attempt, and how long to wait for it.
package retry

import (
	"context"
	"errors"
	"time"
)

// ErrTransient matches every error that Transient has marked.
var ErrTransient = errors.New("the failure is transient")

// Transient marks a failure that may be gone at the next attempt, such as a lost connection. The message stays the same.
func Transient(cause error) error { return &transientError{cause} }

// IsTransient reports whether an error, or one that it wraps, has been marked by Transient.
func IsTransient(err error) bool { return errors.Is(err, ErrTransient) }

type transientError struct{ error }

func (*transientError) Is(target error) bool { return target == ErrTransient }
func (e *transientError) Unwrap() error      { return e.error }

// Backoff is a pause that starts at First, and doubles after each failure up to Longest.
type Backoff struct{ First, Longest time.Duration }

// After returns the pause that follows the given number of failures in a row, of which the first is number 1.
func (b Backoff) After(failures int) time.Duration {
	pause := b.First
	for ; failures > 1 && 0 < pause && pause < b.Longest; failures-- {
		pause *= 2
	}
	return min(pause, b.Longest)
}

// Sleep waits for a while. It returns the context's error if that ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// Poll calls try at once, and again after each interval, until it is done, it fails or the context ends.
func Poll(ctx context.Context, interval time.Duration, try func() (done bool, err error)) error {
	for {
		if done, err := try(); done || err != nil {
			return err
		}
		if err := Sleep(ctx, interval); err != nil {
			return err
		}
	}
}

// grace is how long work may go on after it has been told to stop.
const grace = 5 * time.Second

// WithGrace returns a context that ends a few seconds after ctx, which is time
// enough to reach a commit and store it. What takes longer is left for the next run.
func WithGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	work, abandon := context.WithCancel(context.WithoutCancel(ctx))
	unwatch := context.AfterFunc(ctx, func() { time.AfterFunc(grace, abandon) })
	return work, func() {
		unwatch()
		abandon()
	}
}
