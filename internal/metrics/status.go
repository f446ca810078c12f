package metrics

import (
	"time"

	"github.com/tailrace-cdc/tailrace/internal/ui/humanize"
)

// Status lists the pipelines of a worker's cluster, or of a mirror's own process. Its JSON, with that of its parts, is
// promised to users.
type Status struct {
	Version   string           `json:"version"`
	Pipelines []PipelineStatus `json:"pipelines"`
}

// Kind is a kind of pipeline.
type Kind string

// A pipeline is a mirror, a source connector or a sink connector.
const (
	Mirror Kind = "mirror"
	Source Kind = "source"
	Sink   Kind = "sink"
)

// State is what a pipeline is doing.
type State string

// These are the states of a pipeline. An Interrupted pipeline tries again by itself, and a Failed one does not.
const (
	Starting    State = "starting"
	Copying     State = "copying"
	Running     State = "running"
	Paused      State = "paused"
	Stalled     State = "stalled"
	Interrupted State = "interrupted"
	Failed      State = "failed"
)

// States lists every State.
var States = []State{Starting, Copying, Running, Paused, Stalled, Interrupted, Failed}

// PipelineStatus is the status of one task. Its counts start when the task starts in its process.
type PipelineStatus struct {
	Name   string `json:"name"`
	Task   int    `json:"task"`
	Kind   Kind   `json:"kind"`
	Worker string `json:"worker,omitempty"`
	State  State  `json:"state"`
	Error  string `json:"error,omitempty"`

	Since         time.Time `json:"since,omitzero"`
	MovedAt       time.Time `json:"moved_at,omitzero"`
	Interruptions uint64    `json:"interruptions"`
	Changes       uint64    `json:"changes"`
	Rate          float64   `json:"changes_per_second"`

	Stages   []Stage           `json:"stages,omitempty"`
	Slot     *SlotUsage        `json:"slot,omitempty"`
	Snapshot *SnapshotProgress `json:"copy,omitempty"`
	Tables   []Table           `json:"tables,omitempty"`
	Warnings []Warning         `json:"warnings,omitempty"`
	History  []Sample          `json:"history,omitempty"`
}

// Lag returns the lag of the pipeline stage that is furthest behind, in seconds.
func (p PipelineStatus) Lag() (seconds float64) {
	for _, s := range p.Stages {
		seconds = max(seconds, s.Lag)
	}
	return seconds
}

// Stage is a pipeline stage: one step on the path of a change.
type Stage struct {
	Name string `json:"name"`
	// Address is the address of what the pipeline stage reads or writes. It holds no secret.
	Address string `json:"place"`
	// Lag is the age of the oldest change that the pipeline stage has yet to process. Waiting is the size of its
	// backlog, in Unit.
	Lag     float64 `json:"lag_seconds"`
	Waiting uint64  `json:"waiting"`
	Unit    string  `json:"unit,omitempty"`
	// AtMost is set if the pipeline stage is seldom measured, so that Lag is an upper bound.
	AtMost bool `json:"at_most,omitempty"`
}

// Behind formats the lag.
func (s Stage) Behind() string {
	if s.AtMost && s.Lag > 0 {
		return "up to " + humanize.Seconds(s.Lag)
	}
	return humanize.Seconds(s.Lag)
}

// Backlog formats the backlog, or returns a dash where that is not measured.
func (s Stage) Backlog() string {
	switch s.Unit {
	case "":
		return "-"
	case Bytes:
		return humanize.Bytes(s.Waiting)
	default:
		return humanize.Count(s.Waiting) + " " + humanize.Plural(s.Waiting, s.Unit)
	}
}

// These are the units of a backlog.
const (
	Bytes   = "bytes"
	Changes = "changes"
	Records = "records"
	Batches = "batches"
)

// SnapshotProgress is the progress of a snapshot.
type SnapshotProgress struct {
	Rows uint64 `json:"rows"`
	// Estimate is the source's estimate of the rows, or 0 if it has none. SecondsLeft is 0 if it is not known.
	Estimate    uint64  `json:"estimated_rows"`
	SecondsLeft float64 `json:"seconds_left,omitempty"`
}

// Share returns the fraction that has been read. It stays just below 1, since an estimate may fall short.
func (c SnapshotProgress) Share() float64 {
	if c.Estimate == 0 {
		return 0
	}
	return min(float64(c.Rows)/float64(c.Estimate), 0.99)
}

// These are the states of a table.
const (
	TableFollowing   = "following"
	TableCopying     = "copying"
	TableQuarantined = "quarantined"
)

// Table is the status of a source table, or of a sink's topic.
type Table struct {
	Name   string `json:"name"`
	State  string `json:"state"`
	Reason string `json:"reason,omitempty"`
	// Changes counts the changes by operation. It has no entry for an operation that has not occurred.
	Changes map[string]uint64 `json:"changes,omitempty"`
	// LastChange is when the source committed the table's latest change.
	LastChange time.Time         `json:"last_change_at,omitzero"`
	Snapshot   *SnapshotProgress `json:"copy,omitempty"`
}

// Total adds up the Changes.
func (t Table) Total() (changes uint64) {
	for _, n := range t.Changes {
		changes += n
	}
	return changes
}

// Warning is a message that the pipeline has logged as a warning or an error.
type Warning struct {
	At   time.Time `json:"at"`
	Text string    `json:"text"`
}

// Sample is one moment of a pipeline's history.
type Sample struct {
	At       time.Time `json:"at"`
	Rate     float64   `json:"changes_per_second"`
	Lag      float64   `json:"lag_seconds"`
	Retained uint64    `json:"retained_bytes"`
	// Unread is the backlog at the source, in the Unit of that pipeline stage.
	Unread uint64 `json:"unread"`

	changes uint64
}
