package target

import (
	"slices"
	"sync"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/metrics"
)

// A mergeBacklog reports to a meter the batches that are staged, and not known to be applied.
type mergeBacklog struct {
	meter *metrics.Meter

	mu           sync.Mutex
	latest, done int64
	waiting      []stagedBatch // the oldest unapplied batches
}

type stagedBatch struct {
	number int64
	at     time.Time
}

// maxWaiting bounds the batches that are tracked, and so the memory that a stalled target costs.
const maxWaiting = 4096

func (b *mergeBacklog) staged(number int64, at time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if number > b.latest && len(b.waiting) < maxWaiting {
		b.waiting = append(b.waiting, stagedBatch{number, at})
	}
	b.latest = number
	b.report()
}

func (b *mergeBacklog) applied(number int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.done = number
	b.report()
}

func (b *mergeBacklog) report() {
	b.waiting = slices.DeleteFunc(b.waiting, func(s stagedBatch) bool { return s.number <= b.done })
	if len(b.waiting) == 0 {
		b.meter.Backlog(metrics.MergeStage, 0, time.Time{})
	} else {
		b.meter.Backlog(metrics.MergeStage, uint64(max(1, b.latest-b.waiting[0].number+1)), b.waiting[0].at)
	}
}
