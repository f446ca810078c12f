package metrics

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"
)

// A pipeline's history has a sample for each SampleInterval, as far back as HistorySpan.
const (
	SampleInterval = 2 * time.Second
	HistorySpan    = 15 * time.Minute
)

// A Registry holds the meters of a process. Its zero value is ready for use.
type Registry struct {
	mu     sync.Mutex
	meters []*Meter
}

// Add registers a meter until remove is called.
func (r *Registry) Add(m *Meter) (remove func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.meters = append(r.meters, m)
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.meters = slices.DeleteFunc(r.meters, func(other *Meter) bool { return other == m })
	}
}

func (r *Registry) all() []*Meter {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.meters)
}

// Read returns the status of each task, in order of name and task. If a task has two meters, as during a restart, the
// later meter counts.
func (r *Registry) Read() []PipelineStatus {
	all := []PipelineStatus{}
	for _, m := range slices.Backward(r.all()) {
		all = append(all, m.Read())
	}
	order := func(a, b PipelineStatus) int { return cmp.Or(cmp.Compare(a.Name, b.Name), a.Task-b.Task) }
	slices.SortStableFunc(all, order)
	return slices.CompactFunc(all, func(a, b PipelineStatus) bool { return order(a, b) == 0 })
}

// Run samples each meter's history until ctx ends.
func (r *Registry) Run(ctx context.Context) {
	ticker := time.NewTicker(SampleInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			for _, m := range r.all() {
				m.sample(time.Now())
			}
		}
	}
}

func (m *Meter) sample(now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	status := m.summarize(now)
	s, last := Sample{At: now, Lag: status.Lag(), changes: status.Changes}, Sample{At: now.Add(-SampleInterval)}
	if status.Slot != nil {
		s.Retained = status.Slot.Retained
	}
	if len(status.Stages) > 0 {
		s.Unread = status.Stages[0].Waiting
	}
	if n := len(m.history); n > 0 {
		last = m.history[n-1]
	}
	s.Rate = float64(s.changes-min(last.changes, s.changes)) / now.Sub(last.At).Seconds()
	m.history = append(m.history[max(0, len(m.history)+1-int(HistorySpan/SampleInterval)):], s)
}
