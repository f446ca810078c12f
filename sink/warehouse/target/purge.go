package target

import (
	"context"
	"sync"
	"time"
)

const (
	// The time between two purges of staged files is the retention, within these bounds.
	shortestPurgeInterval, longestPurgeInterval = 10 * time.Second, time.Hour
	// longestFinalPurge bounds how long a purge delays the end of a run that has caught up. The next run does the rest.
	longestFinalPurge = time.Minute
)

// startPurging runs purges in the background, since one may have millions of objects to delete, and batches must not wait
// for that. The function ifDue never blocks.
func (s *session) startPurging(ctx context.Context) (ifDue func(applied int64), stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	idle := make(chan struct{}, 1)
	idle <- struct{}{}
	ifDue = func(applied int64) {
		if time.Since(s.purgedAt) <= min(max(s.Mirror.StageRetention, shortestPurgeInterval), longestPurgeInterval) {
			return
		}
		select {
		case <-idle:
			s.purgedAt = time.Now()
			running.Go(func() {
				s.purge(ctx, applied)
				idle <- struct{}{}
			})
		default:
		}
	}
	return ifDue, func() {
		cancel()
		running.Wait()
	}
}

// purgeBriefly purges for at most longestFinalPurge.
func (s *session) purgeBriefly(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, longestFinalPurge)
	defer cancel()
	s.purge(ctx, s.applier.Applied())
}

// purge deletes the applied batches that are past their retention. A failure is only a warning, because files that stay
// do the mirror no harm.
func (s *session) purge(ctx context.Context, applied int64) {
	if err := s.log.Purge(ctx, applied, time.Now().Add(-s.Mirror.StageRetention)); err != nil && ctx.Err() == nil {
		s.Mirror.Logger.WarnContext(ctx, "cannot delete the staged files that are past --stage-retention", "error", err)
	}
}
