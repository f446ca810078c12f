package envelope

import (
	"errors"
	"time"
)

// Position is a point between two commits of a source, from which it can resume.
type Position struct {
	// Source identifies the log. A token means nothing in any other log.
	Source string `json:"source"`
	// Token is opaque to all but the source that made it.
	Token string `json:"token"`
}

// Checkpoint is a position, and the tables as they were at that position. A checkpoint without a position asks a source
// for a snapshot of every table.
type Checkpoint struct {
	Position Position
	// Tables keep their addresses for as long as they do not change.
	Tables []*Table
	// Draft is the last snapshot checkpoint of a snapshot that began after this checkpoint and was interrupted, or nil.
	Draft *Checkpoint
	// CompleteUntil, unless it is zero, is a time by which the source had committed nothing past the Position. It
	// advances while the source is idle. A checkpoint that is read back from a sink does not have it.
	CompleteUntil time.Time `json:"-"`
}

// IsZero reports whether the checkpoint holds no position.
func (c Checkpoint) IsZero() bool { return c.Position == Position{} }

// ErrNeedsSnapshot means that a log or a store cannot bring a checkpoint up to the source's present state. Only a new
// snapshot of every table can.
var ErrNeedsSnapshot = errors.New("the mirror cannot resume from its last position")
