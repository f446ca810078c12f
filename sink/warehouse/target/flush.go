package target

import (
	"context"

	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/sink/stage"
)

var _ driver.Flusher = (*session)(nil)

// Flush implements driver.Flusher. The work is done on the goroutine of Apply, which alone may use the Applier.
func (s *session) Flush(ctx context.Context) error {
	done := make(chan error, 1)
	select {
	case s.interjected <- func() { done <- s.applyLatest(ctx, s.catchUpIfBehind) }:
		return <-done
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *session) catchUpIfBehind(ctx context.Context, latest stage.Manifest) error {
	if s.applier.Applied() >= latest.Batch {
		return nil
	}
	return s.applier.CatchUp(ctx, latest)
}
