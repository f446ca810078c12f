package target

import (
	"time"

	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
)

var _ driver.FreshnessRecorder = (*session)(nil)

// RecordFreshness implements driver.FreshnessRecorder.
func (s *session) RecordFreshness(completeUntil time.Time) {
	if latest := s.latest.Load(); latest != nil {
		s.applier.Beat(latest.Batch, completeUntil)
	}
}
