package metastore

import (
	"context"
	"time"
)

const (
	statusName = "status"
	// Heartbeat is how often a process stores its status again.
	Heartbeat = 10 * time.Second
)

// State is what a process is doing.
type State string

// These are the states of a process. It is Copying during a snapshot of every table, Interrupted between two attempts,
// and Held while it is paused for verify.
const (
	Copying     State = "copying"
	Running     State = "running"
	Interrupted State = "interrupted"
	Suspended   State = "suspended"
	Held        State = "held"
	Stopped     State = "stopped"
)

// Status is the latest report of the process that runs the mirror.
type Status struct {
	State State  `json:"state"`
	Error string `json:"error,omitempty"`
	// BackedUp is the revision of the definition that a Copying or Running process has stored in the target.
	BackedUp int64 `json:"backed_up,omitempty"`
	// Pause is the request that a Held process has carried out.
	Pause PauseRequest `json:"halt,omitzero"`
	At    time.Time    `json:"at"`
}

// Alive reports whether the process is still running. A killed process counts as running for three heartbeats.
func (s Status) Alive() bool { return s.State != Stopped && time.Since(s.At) < 3*Heartbeat }

// Status returns the latest status, which is zero if no process has run.
func (store Store) Status(ctx context.Context) (Status, error) {
	s, found, err := read[Status](ctx, store, statusName)
	if found || err != nil {
		return s, err
	}
	return readRegistered[Status](ctx, store, statusName)
}

// Report stores a status as of now.
func (store Store) Report(ctx context.Context, s Status) error {
	s.At = time.Now().UTC()
	if err := store.Objects.Replace(ctx, store.path(statusName), encode(s)); err != nil {
		return err
	}
	return store.registerStatus(ctx, s)
}
