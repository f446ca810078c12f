package metrics

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"
)

// History has a sample for each SampleInterval, as far back as HistorySpan.
const (
	SampleInterval = 2 * time.Second
	HistorySpan    = 15 * time.Minute
)

// A Registry has the meters of a process. The zero one is ready for use.
type Registry struct {
	mu     sync.Mutex
	meters []*Meter
}

// Add shows a meter until remove is called.
func (b *Registry) Add(m *Meter) (remove func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.meters = append(b.meters, m)
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.meters = slices.DeleteFunc(b.meters, func(other *Meter) bool { return other == m })
	}
}

func (b *Registry) all() []*Meter {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.meters)
}

// Read returns each task once, in order. Of one that is handing over to its successor, that is the later.
func (b *Registry) Read() []PipelineStatus {
	all := []PipelineStatus{}
	for _, m := range slices.Backward(b.all()) {
		all = append(all, m.Read())
	}
	order := func(a, b PipelineStatus) int { return cmp.Or(cmp.Compare(a.Name, b.Name), a.Task-b.Task) }
	slices.SortStableFunc(all, order)
	return slices.CompactFunc(all, func(a, b PipelineStatus) bool { return order(a, b) == 0 })
}

// Run keeps the meters' histories until ctx ends.
func (b *Registry) Run(ctx context.Context) {
	ticker := time.NewTicker(SampleInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			for _, m := range b.all() {
				m.sample(time.Now())
			}
		}
	}
}

func (m *Meter) sample(now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := m.summarize(now)
	s, last := Sample{At: now, Lag: r.Lag(), changes: r.Changes}, Sample{At: now.Add(-SampleInterval)}
	if r.Slot != nil {
		s.Retained = r.Slot.Retained
	}
	if len(r.Stages) > 0 {
		s.Unread = r.Stages[0].Waiting
	}
	if n := len(m.history); n > 0 {
		last = m.history[n-1]
	}
	s.Rate = float64(s.changes-min(last.changes, s.changes)) / now.Sub(last.At).Seconds()
	m.history = append(m.history[max(0, len(m.history)+1-int(HistorySpan/SampleInterval)):], s)
}
