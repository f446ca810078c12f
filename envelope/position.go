package envelope

import "errors"

// Position is a point between two commits of a source, from which it can resume.
type Position struct {
	// Source identifies the log. A token means nothing in another one.
	Source string `json:"source"`
	// Token is opaque to all but the source that made it.
	Token string `json:"token"`
}

// Checkpoint is a position, and the tables as they were there. Without a
// position, it asks a source for a copy of every table.
type Checkpoint struct {
	Position Position
	// Tables keep their addresses for as long as they do not change.
	Tables []*Table
	// Draft is the last of a copy that was begun after it, and cut short, or nil.
	Draft *Checkpoint
}

// IsZero reports whether the checkpoint holds no position.
func (c Checkpoint) IsZero() bool { return c.Position == Position{} }

// ErrNeedsSnapshot marks a log or a store that cannot take a checkpoint to the
// source's present state. Only a new copy of every table can.
var ErrNeedsSnapshot = errors.New("the mirror cannot go on from where it is")
