package metastore

import (
	"context"
	"time"
)

const (
	statusName = "status"
	// Heartbeat paces a process's status.
	Heartbeat = 10 * time.Second
)

// State is what a process is doing.
type State string

// The states.
const (
	Copying     State = "copying"
	Running     State = "running"
	Interrupted State = "interrupted"
	Suspended   State = "suspended"
	Held        State = "held"
	Stopped     State = "stopped"
)

// Status is the last word of the process that runs the mirror.
type Status struct {
	State State  `json:"state"`
	Error string `json:"error,omitempty"`
	// BackedUp is the revision of the definition that a Copying or Running process has stored in the target.
	BackedUp int64 `json:"backed_up,omitempty"`
	// Pause is the one that a Held process has reached.
	Pause PauseRequest `json:"halt,omitzero"`
	At    time.Time    `json:"at"`
}

// Alive reports whether there is such a process.
func (s Status) Alive() bool { return s.State != Stopped && time.Since(s.At) < 3*Heartbeat }

// Status returns the zero one if no process has run.
func (h Store) Status(ctx context.Context) (Status, error) {
	s, _, err := read[Status](ctx, h, statusName)
	return s, err
}

// Report stores a status as of now.
func (h Store) Report(ctx context.Context, s Status) error {
	s.At = time.Now().UTC()
	return h.Objects.Replace(ctx, h.path(statusName), encode(s))
}
