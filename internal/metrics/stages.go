package metrics

import (
	"cmp"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// The stages. Every pipeline starts with SourceStage.
const (
	SourceStage  = "source"
	KafkaStage   = "kafka"
	FileStage    = "stage"
	MergeStage   = "merge"
	IcebergStage = "lake"
	StoreStage   = "store"
)

// stage's counters are written without the Meter's lock.
type stage struct {
	Stage
	waiting atomic.Uint64
	// oldestMicros is the time of the oldest change that waits, or 0. The
	// source's changes are not seen while they wait, so it has lagMicros instead.
	oldestMicros, lagMicros atomic.Int64
}

func (s *stage) read(now time.Time) Stage {
	read, lag := s.Stage, s.lagMicros.Load()
	if oldest := s.oldestMicros.Load(); oldest != 0 {
		lag = now.UnixMicro() - oldest
	}
	read.Lag, read.Waiting = float64(max(0, lag)/1000)/1000, s.waiting.Load()
	return read
}

// Route names the stages, each with its Name, Place and Unit. What waits at one that was there before stays.
func (m *Meter) Route(stages ...Stage) {
	m.mu.Lock()
	defer m.mu.Unlock()
	route := make([]*stage, len(stages))
	for i, s := range stages {
		route[i] = m.stage(s.Name)
		route[i].Stage = s
	}
	m.stages = route
}

// stage returns one that is shown nowhere, if the route has none of that name.
func (m *Meter) stage(name string) *stage {
	if i := slices.IndexFunc(m.stages, func(s *stage) bool { return s.Name == name }); i >= 0 {
		return m.stages[i]
	}
	return new(stage)
}

// Unread says how many records wait in a sink's topics, or bytes in a binlog. With none, its source has no lag.
func (m *Meter) Unread(records uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.stage(SourceStage)
	s.waiting.Store(records)
	if records == 0 {
		s.lagMicros.Store(0)
	}
}

// Backlog says how much waits at a stage that is no Hop's, and since when, if anything does.
func (m *Meter) Backlog(name string, waiting uint64, oldest time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.stage(name)
	s.waiting.Store(waiting)
	if oldest.IsZero() {
		s.oldestMicros.Store(0)
	} else {
		s.oldestMicros.Store(oldest.UnixMicro())
	}
}

// A StageCounter measures what one attempt hands to a stage. Change is on the hot path:
// it takes no lock and reads no clock, but for the first after Stored. It and
// Record are called one at a time. A nil Hop measures nothing.
type StageCounter struct {
	meter *Meter
	to    *stage
	// source is nil unless the changes come straight from it, and so are counted here.
	source *stage
	known  map[*envelope.Table]*table
	// timed is set once a change since the last Stored has given its time.
	timed atomic.Bool
}

// StageCounter returns that into a stage. What an earlier attempt left unstored is read again, and is as late as it was.
func (m *Meter) StageCounter(name string) *StageCounter {
	m.mu.Lock()
	defer m.mu.Unlock()
	h := &StageCounter{meter: m, to: m.stage(name), known: map[*envelope.Table]*table{}}
	h.to.waiting.Store(0)
	if slices.Index(m.stages, h.to) == 1 {
		h.source = m.stages[0]
	}
	return h
}

// Change counts one that has been handed on.
func (h *StageCounter) Change(c *envelope.Change) {
	if h == nil {
		return
	}
	h.to.waiting.Add(1)
	// A copy's rows, and the truncation that opens it, are as old as the copy, which is no lag.
	inCopy := c.Op == envelope.Read || (c.Op == envelope.Truncate && c.Table.Version == c.Table.Copy && c.Table.Copy > 0)
	if !inCopy {
		h.time(c.Origin.TimeMicros)
	}
	if h.source == nil || (inCopy && c.Op != envelope.Read) {
		return
	}
	t := h.known[c.Table]
	if t == nil {
		t = h.find(c.Table.String())
		h.known[c.Table] = t
	}
	t.count(int(counterOf[c.Op]), c.Origin.TimeMicros)
}

// Records counts some that a sink has taken from a topic, with the times of the first and the last.
func (h *StageCounter) Records(topic string, n int, first, last time.Time) {
	h.to.waiting.Add(uint64(n))
	h.time(first.UnixMicro())
	t := h.find(topic)
	t.counts[records].Add(uint64(n))
	t.lastMicros.Store(last.UnixMicro())
}

func (h *StageCounter) find(name string) *table {
	h.meter.mu.Lock()
	defer h.meter.mu.Unlock()
	return h.meter.table(name)
}

func (h *StageCounter) time(micros int64) {
	if h.timed.Load() {
		return
	}
	h.timed.Store(true)
	now := time.Now().UnixMicro()
	micros = cmp.Or(max(micros, 0), now)
	h.to.oldestMicros.Store(micros)
	if h.source != nil {
		h.source.lagMicros.Store(now - micros)
	}
}

// Stored says that the stage has all so far. If that is nothing new, the source has been idle.
func (h *StageCounter) Stored() {
	if h == nil {
		return
	}
	if !h.timed.Swap(false) && h.source != nil {
		h.source.lagMicros.Store(0)
	}
	h.to.waiting.Store(0)
	h.to.oldestMicros.Store(0)
}

// List is the Meter's, if the changes are counted here.
func (h *StageCounter) List(tables []*envelope.Table) {
	if h != nil && h.source != nil {
		clear(h.known)
		h.meter.List(tables)
	}
}
