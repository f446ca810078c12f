// Package metrics measures the pipelines of one process, for its web UI, its Prometheus metrics and its terminal.
// Reading a meter does no I/O, so monitoring a mirror neither loads its source nor wakes its warehouse. Nothing here is
// stored.
package metrics

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

// DefaultStallTimeout is how long a pipeline may make no progress before it counts as Stalled.
const DefaultStallTimeout = time.Minute

// A Meter measures one task, over all its attempts. It is safe for concurrent use.
type Meter struct {
	name         string
	task         int
	stallTimeout time.Duration
	alive        atomic.Bool // set if there has been progress since movedAt

	mu              sync.Mutex
	kind            Kind
	state           State // never Copying or Stalled, which summarize derives
	problem         string
	since, movedAt  time.Time
	interruptions   uint64
	stages          []*stage
	tables          map[string]*table
	unlistedChanges uint64 // the changes of tables that are no longer listed
	slot            *SlotUsage
	warnings        []Warning
	history         []Sample
}

// New returns the meter of a task that is starting.
func New(kind Kind, name string, task int, stallTimeout time.Duration) *Meter {
	now := time.Now()
	return &Meter{
		kind: kind, name: name, task: task, stallTimeout: stallTimeout,
		state: Starting, since: now, movedAt: now, tables: map[string]*table{},
	}
}

// SetKind changes the pipeline's kind, for a connector whose class may have changed.
func (m *Meter) SetKind(kind Kind) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.kind = kind
}

// Set records the pipeline's state, with the error that led to it, if there is one.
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

// Started records that the pipeline has started successfully. It does not end a pause.
func (m *Meter) Started() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.state != Paused {
		m.set(Running, "")
	}
}

// Alive records that the pipeline has made progress, or is idle for lack of changes. It is cheap enough to call for
// every change.
func (m *Meter) Alive() {
	if !m.alive.Load() {
		m.alive.Store(true)
	}
}

// Slot records a measurement of the source's replication slot, or nil if there is none.
func (m *Meter) Slot(usage *SlotUsage) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.slot = usage
	if usage != nil {
		m.stage(SourceStage).waiting.Store(usage.Unread)
	}
}

// Read returns the pipeline's current status.
func (m *Meter) Read() PipelineStatus {
	m.mu.Lock()
	defer m.mu.Unlock()
	status := m.summarize(time.Now())
	status.Tables, status.Warnings, status.History = m.readTables(), slices.Clone(m.warnings), slices.Clone(m.history)
	return status
}

// summarize returns the status without the lists that may be long.
func (m *Meter) summarize(now time.Time) PipelineStatus {
	if m.alive.Swap(false) {
		m.movedAt = now
	}
	status := PipelineStatus{
		Name: m.name, Task: m.task, Kind: m.kind, State: m.state, Error: m.problem, Since: m.since, MovedAt: m.movedAt,
		Interruptions: m.interruptions, Slot: m.slot,
	}
	status.Changes, status.Snapshot = m.totals(now)
	for _, s := range m.stages {
		status.Stages = append(status.Stages, s.read(now))
	}
	if n := len(m.history); n > 0 {
		status.Rate = m.history[n-1].Rate
	}
	switch still := now.Sub(m.movedAt); {
	case m.state != Running && m.state != Starting:
	case still > m.stallTimeout:
		status.State = Stalled
		status.Error = check.Errorf("nothing has moved for %s", still.Round(time.Second)).
			WithFix("check the pipeline stage that is behind, and a database for a lock or a long transaction").Error()
	case status.Snapshot != nil:
		status.State = Copying
	}
	return status
}
