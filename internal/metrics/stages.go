package metrics

import (
	"cmp"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// These are the names of the pipeline stages. Every pipeline starts with SourceStage.
const (
	SourceStage  = "source"
	KafkaStage   = "kafka"
	FileStage    = "stage"
	MergeStage   = "merge"
	IcebergStage = "lake"
	StoreStage   = "store"
)

// stage holds the counters of a pipeline stage, which are written without the Meter's lock.
type stage struct {
	Stage
	waiting atomic.Uint64
	// oldestMicros is the commit time of the oldest change in the backlog, or 0. Changes that wait at the source cannot
	// be seen, so the source has lagMicros instead.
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

// Route sets the pipeline stages, each with its name, address and unit. A pipeline stage that was in the last route
// keeps its backlog.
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

// stage returns the pipeline stage with a name. If the route has none, it returns a dummy that is shown nowhere.
func (m *Meter) stage(name string) *stage {
	if i := slices.IndexFunc(m.stages, func(s *stage) bool { return s.Name == name }); i >= 0 {
		return m.stages[i]
	}
	return new(stage)
}

// Unread records how many records wait in a sink's topics, or how many bytes in a binlog. If none do, the source has no
// lag.
func (m *Meter) Unread(records uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.stage(SourceStage)
	s.waiting.Store(records)
	if records == 0 {
		s.lagMicros.Store(0)
	}
}

// Backlog records the backlog of a pipeline stage that has no StageCounter, and the time of its oldest change, which is
// zero if there is none.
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

// A StageCounter measures what one attempt hands to a pipeline stage. Change is on the hot path: it takes no lock for a
// table that it has seen, and reads the clock only for the first change after Stored. Calls of Change and Records must
// not overlap. Change, Stored and List do nothing on a nil StageCounter.
type StageCounter struct {
	meter *Meter
	to    *stage
	// source is nil unless the changes come straight from the source, in which case they are counted here.
	source *stage
	known  map[*envelope.Table]*table
	// timed is set once a change since the last Stored has given its time.
	timed atomic.Bool
}

// StageCounter returns the counter of a pipeline stage for a new attempt. What an earlier attempt left unstored will be
// read again, so the backlog restarts at 0 and the lag stays.
func (m *Meter) StageCounter(name string) *StageCounter {
	m.mu.Lock()
	defer m.mu.Unlock()
	counter := &StageCounter{meter: m, to: m.stage(name), known: map[*envelope.Table]*table{}}
	counter.to.waiting.Store(0)
	if slices.Index(m.stages, counter.to) == 1 {
		counter.source = m.stages[0]
	}
	return counter
}

// Change counts a change that has been handed to the pipeline stage.
func (counter *StageCounter) Change(c *envelope.Change) {
	if counter == nil {
		return
	}
	counter.to.waiting.Add(1)
	// A snapshot's rows, and the truncation that opens it, are as old as the snapshot, which is not lag.
	inSnapshot := c.Op == envelope.Read || (c.Op == envelope.Truncate && c.Table.Version == c.Table.Copy && c.Table.Copy > 0)
	if !inSnapshot {
		counter.time(c.Origin.TimeMicros)
	}
	if counter.source == nil || (inSnapshot && c.Op != envelope.Read) {
		return
	}
	t := counter.known[c.Table]
	if t == nil {
		t = counter.find(c.Table.String())
		counter.known[c.Table] = t
	}
	t.count(int(counterOf[c.Op]), c.Origin.TimeMicros)
}

// Records counts the records that a sink has read from a topic, given the times of the first and the last.
func (counter *StageCounter) Records(topic string, n int, first, last time.Time) {
	counter.to.waiting.Add(uint64(n))
	counter.time(first.UnixMicro())
	t := counter.find(topic)
	t.counts[records].Add(uint64(n))
	t.lastMicros.Store(last.UnixMicro())
}

func (counter *StageCounter) find(name string) *table {
	counter.meter.mu.Lock()
	defer counter.meter.mu.Unlock()
	return counter.meter.table(name)
}

func (counter *StageCounter) time(micros int64) {
	if counter.timed.Load() {
		return
	}
	counter.timed.Store(true)
	now := time.Now().UnixMicro()
	micros = cmp.Or(max(micros, 0), now)
	counter.to.oldestMicros.Store(micros)
	if counter.source != nil {
		counter.source.lagMicros.Store(now - micros)
	}
}

// Stored records that the pipeline stage has stored every change so far. If there was no new change, the source has
// been idle.
func (counter *StageCounter) Stored() {
	if counter == nil {
		return
	}
	if !counter.timed.Swap(false) && counter.source != nil {
		counter.source.lagMicros.Store(0)
	}
	counter.to.waiting.Store(0)
	counter.to.oldestMicros.Store(0)
}

// List calls the Meter's List, if the changes are counted here.
func (counter *StageCounter) List(tables []*envelope.Table) {
	if counter != nil && counter.source != nil {
		clear(counter.known)
		counter.meter.List(tables)
	}
}
