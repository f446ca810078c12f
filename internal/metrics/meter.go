// Package metrics measures the pipelines of one process, for its page, its
// metrics and its terminal. Reading a meter does no I/O, so watching a mirror
// neither loads its source nor wakes its warehouse. Nothing here is stored.
package metrics

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// DefaultStallTimeout is how long a pipeline may stand still before it counts as Stalled.
const DefaultStallTimeout = time.Minute

// A Meter measures one task, over all its attempts. It is safe for concurrent use.
type Meter struct {
	name     string
	task     int
	patience time.Duration
	alive    atomic.Bool // since movedAt

	mu             sync.Mutex
	kind           Kind
	state          State // never Copying or Stalled, which follow from the rest
	problem        string
	since, movedAt time.Time
	interruptions  uint64
	stages         []*stage
	tables         map[string]*table
	retired        uint64 // the changes of tables that are no longer listed
	slot           *SlotUsage
	warnings       []Warning
	history        []Sample
}

// New returns the meter of a task that is starting.
func New(kind Kind, name string, task int, patience time.Duration) *Meter {
	now := time.Now()
	return &Meter{kind: kind, name: name, task: task, patience: patience, state: Starting, since: now, movedAt: now, tables: map[string]*table{}}
}

// SetKind is for a connector whose class may have changed.
func (m *Meter) SetKind(kind Kind) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.kind = kind
}

// Set takes the state, with the error that has led to it, if one has.
func (m *Meter) Set(state State, problem string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.set(state, problem)
}

func (m *Meter) set(state State, problem string) {
	if state == Interrupted {
		m.interruptions++
	}
	m.problem = problem
	if state != m.state {
		m.state, m.since, m.movedAt = state, time.Now(), time.Now()
	}
}

// Started says that every part has been found in order. It does not end a pause.
func (m *Meter) Started() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.state != Paused {
		m.set(Running, "")
	}
}

// Alive says that the pipeline has moved, or idles as it should. It is quick enough for every change.
func (m *Meter) Alive() {
	if !m.alive.Load() {
		m.alive.Store(true)
	}
}

// Slot takes a measurement of the source's, or nil if there is none.
func (m *Meter) Slot(usage *SlotUsage) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.slot = usage
	if usage != nil {
		m.stage(SourceStage).waiting.Store(usage.Unread)
	}
}

// Read returns how the pipeline stands.
func (m *Meter) Read() PipelineStatus {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := m.summarize(time.Now())
	r.Tables, r.Warnings, r.History = m.readTables(), slices.Clone(m.warnings), slices.Clone(m.history)
	return r
}

// summarize leaves out the lists that may be long.
func (m *Meter) summarize(now time.Time) PipelineStatus {
	if m.alive.Swap(false) {
		m.movedAt = now
	}
	r := PipelineStatus{
		Name: m.name, Task: m.task, Kind: m.kind, State: m.state, Error: m.problem, Since: m.since, MovedAt: m.movedAt,
		Interruptions: m.interruptions, Slot: m.slot,
	}
	r.Changes, r.Copy = m.totals(now)
	for _, s := range m.stages {
		r.Stages = append(r.Stages, s.read(now))
	}
	if n := len(m.history); n > 0 {
		r.Rate = m.history[n-1].Rate
	}
	switch still := now.Sub(m.movedAt); {
	case m.state != Running && m.state != Starting:
	case still > m.patience:
		r.State, r.Error = Stalled, fmt.Sprintf("nothing has moved for %s; check the stage that is behind, and a database for a lock or a long transaction", still.Round(time.Second))
	case r.Copy != nil:
		r.State = Copying
	}
	return r
}
