package metrics

import (
	"time"

	"github.com/tailrace-cdc/tailrace/internal/ui/humanize"
)

// Status is what a worker's cluster runs, or a mirror's own process. Its JSON, with that of its parts, is promised to users.
type Status struct {
	Version   string           `json:"version"`
	Pipelines []PipelineStatus `json:"pipelines"`
}

// Kind is that of a pipeline.
type Kind string

// The kinds.
const (
	Mirror Kind = "mirror"
	Source Kind = "source"
	Sink   Kind = "sink"
)

// State is what a pipeline is doing.
type State string

// The states. One that is Interrupted tries again by itself, and one that has Failed does not.
const (
	Starting    State = "starting"
	Copying     State = "copying"
	Running     State = "running"
	Paused      State = "paused"
	Stalled     State = "stalled"
	Interrupted State = "interrupted"
	Failed      State = "failed"
)

// States are all of them.
var States = []State{Starting, Copying, Running, Paused, Stalled, Interrupted, Failed}

// PipelineStatus is how one task stands. Its counts start when the task comes to its process.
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

	Stages   []Stage    `json:"stages,omitempty"`
	Slot     *SlotUsage `json:"slot,omitempty"`
	Copy     *Copy      `json:"copy,omitempty"`
	Tables   []Table    `json:"tables,omitempty"`
	Warnings []Warning  `json:"warnings,omitempty"`
	History  []Sample   `json:"history,omitempty"`
}

// Lag is that of the stage which is furthest behind, in seconds.
func (r PipelineStatus) Lag() (seconds float64) {
	for _, s := range r.Stages {
		seconds = max(seconds, s.Lag)
	}
	return seconds
}

// Stage is one on the way of a change.
type Stage struct {
	Name string `json:"name"`
	// Place says where it is. It holds no secret.
	Place string `json:"place"`
	// Lag is the age of the oldest change that it has yet to take, and Waiting counts those, in a Unit.
	Lag     float64 `json:"lag_seconds"`
	Waiting uint64  `json:"waiting"`
	Unit    string  `json:"unit,omitempty"`
	// AtMost is set for a stage that is seldom asked, and may be further on.
	AtMost bool `json:"at_most,omitempty"`
}

// Behind spells the lag.
func (s Stage) Behind() string {
	if s.AtMost && s.Lag > 0 {
		return "up to " + humanize.Seconds(s.Lag)
	}
	return humanize.Seconds(s.Lag)
}

// Backlog spells what waits, or is a dash where that is not measured.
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

// The units of what waits.
const (
	Bytes   = "bytes"
	Changes = "changes"
	Records = "records"
	Batches = "batches"
)

// Copy is the progress of one.
type Copy struct {
	Rows uint64 `json:"rows"`
	// Estimate is the source's, and 0 if that has none. SecondsLeft is 0 if it cannot be told.
	Estimate    uint64  `json:"estimated_rows"`
	SecondsLeft float64 `json:"seconds_left,omitempty"`
}

// Share is from 0 to just below 1, since an estimate may fall short.
func (c Copy) Share() float64 {
	if c.Estimate == 0 {
		return 0
	}
	return min(float64(c.Rows)/float64(c.Estimate), 0.99)
}

// The states of a table.
const (
	TableFollowing   = "following"
	TableCopying     = "copying"
	TableQuarantined = "quarantined"
)

// Table is one of the source's, or a sink's topic.
type Table struct {
	Name   string `json:"name"`
	State  string `json:"state"`
	Reason string `json:"reason,omitempty"`
	// Changes counts each operation that there has been.
	Changes map[string]uint64 `json:"changes,omitempty"`
	// LastChange is when the source committed it.
	LastChange time.Time `json:"last_change_at,omitzero"`
	Copy       *Copy     `json:"copy,omitempty"`
}

// Total adds up the Changes.
func (t Table) Total() (changes uint64) {
	for _, n := range t.Changes {
		changes += n
	}
	return changes
}

// Warning is something that the pipeline has logged as one, or as an error.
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
	// Unread is what waits at the source, in its stage's unit.
	Unread uint64 `json:"unread"`

	changes uint64
}
