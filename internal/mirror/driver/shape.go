package driver

import (
	"context"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// Shape is the settings that say how a target presents a mirror's tables. A table is given by its name in the source,
// which may have wildcards (see package pattern).
type Shape struct {
	// Rename has the rules that choose the tables' names in the target, each written FROM=TO.
	Rename []string
	// SoftDelete keeps deleted rows, marked. SyncedAt adds the time of each row's last change.
	SoftDelete, SyncedAt bool
	// History lists the tables of which every version of every row is kept.
	History []string
	// Adopt lists the tables that may take over a table which another tool has filled.
	Adopt []string
}

// A NameChecker is a Storage or a Session that can tell, before it has made anything, whether tables can have the names
// that the mirror would give them.
type NameChecker interface {
	// CheckNames fails if two names collide, or if one is taken. It changes nothing.
	CheckNames(ctx context.Context, tables []*envelope.Table) error
}
