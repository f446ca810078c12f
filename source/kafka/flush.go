package kafka

import (
	"context"

	"github.com/tailrace-cdc/tailrace/source"
)

// A flush is a caller's wait for Read to commit what precedes an offset of the control topic.
type flush struct {
	end  int64
	done chan struct{}
}

// Flush returns once Read has committed the checkpoints that have been written so far. It may be called while Read
// runs.
func (s *Source) Flush(ctx context.Context) error {
	s.flushTurn.Lock()
	defer s.flushTurn.Unlock()
	end, err := s.control.End(ctx)
	if err != nil {
		return err
	}
	f := &flush{end: end, done: make(chan struct{})}
	s.flushing.Store(f)
	select {
	case <-f.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// commitIfDue commits if the receiver wants that, or if a Flush waits for no more than what precedes an offset.
func (s *Source) commitIfDue(ctx context.Context, offset int64, to source.Receiver) error {
	f := s.flushing.Load()
	flushes := f != nil && f.end <= offset && s.flushing.CompareAndSwap(f, nil)
	if !to.Due() && !flushes {
		return nil
	}
	err := to.Commit(ctx, s.reached)
	if flushes && err == nil {
		close(f.done)
	}
	return err
}
