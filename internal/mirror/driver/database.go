package driver

import (
	"context"
	"encoding/json"
	"log/slog"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/mirror/verify"
)

// Database is a Source that has tables of its own, so that they can be selected,
// snapshotted and verified. Any other source can only replay the changes that it holds.
type Database interface {
	Source
	OpenDatabase(context.Context, SourceOptions) (DatabaseConn, error)
}

// DatabaseConn is an open Database. Claim comes before Read.
type DatabaseConn interface {
	Conn
	// CheckServer reports why the server cannot stream changes, if it cannot.
	CheckServer(context.Context) error
	// Claim takes a lock on the slot's name, which shuts out the mirror's other processes until Close.
	Claim(ctx context.Context, slot string) error
	// CheckOwner fails unless this is the database that has the slot, or that the position came from.
	CheckOwner(ctx context.Context, slot string, at envelope.Position) error
	// Review returns the tables that the options select, and resolves the given table names.
	Review(ctx context.Context, names []string) (Review, error)
	// ResolveExclusions returns what the exclusions mean now, so that they outlast DDL which comes before the next run.
	ResolveExclusions(context.Context) (json.RawMessage, error)
	// OpenSnapshot returns the tables that a mirror with a checkpoint selects, all at one position.
	OpenSnapshot(ctx context.Context, mirrored envelope.Checkpoint) (SourceSnapshot, error)
}

// PreviewDatabase is Source.Preview for a Database.
func PreviewDatabase(ctx context.Context, db Database, opts SourceOptions) ([]*envelope.Table, error) {
	conn, err := db.OpenDatabase(ctx, opts)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return conn.Tables(ctx, envelope.Checkpoint{})
}

// Review is what a set of SourceOptions selects. Each table in it is written schema.name.
type Review struct {
	Selected []string
	// Problems would keep a new mirror from starting.
	Problems []string
	// Named maps each name to the table that it means. Unknown says why each other name means no table.
	Named   map[string]string
	Unknown map[string]error
}

// SourceSnapshot is a database at one position, for verify to compare with.
type SourceSnapshot interface {
	// Ordinal is the SourceOptions.Before that stops a mirror at the snapshot's position. It rises with the source's
	// log.
	Ordinal() uint64
	// Origin places a repair in the source's log: after the transactions that the snapshot sees, and before the others.
	Origin() envelope.Origin
	// IsAt reports whether a mirror's position is the snapshot's.
	IsAt(envelope.Position) bool
	// Tables returns the selected tables, with the IDs that a mirror at this position has for them.
	Tables(mirrored []*envelope.Table) []*envelope.Table
	// Matches reports whether a mirrored table has the definition that the snapshot sees.
	Matches(*envelope.Table) bool
	// Describe returns a table that Matches as its changes have it, with the Hints that no checkpoint stores.
	Describe(*envelope.Table) (*envelope.Table, error)
	// Compare reads the source's side of one step of a comparison.
	Compare(context.Context, *envelope.Table, *verify.Comparison) error
	Close()
}

// SlotSource is a Database that keeps a replication slot for each mirror, and retains its log for the slot. Its
// connections are SlotConns.
type SlotSource interface {
	Database
	// GuardSlot measures a slot, warns of its growth and drops it at its ceiling, until stop is called.
	GuardSlot(context.Context, SlotGuard) (stop func())
	// Slots returns the server's slots whose names have a prefix.
	Slots(ctx context.Context, prefix string) ([]metrics.SlotUsage, error)
	// DropSlotSQL returns the statement with which a user can drop a slot.
	DropSlotSQL(slot string) string
}

// SlotGuard says which slot to guard, and how.
type SlotGuard struct {
	// Slot returns the slot's name. It is called until it has succeeded.
	Slot func(context.Context) (string, error)
	// Ceiling, unless it is 0, is the retained bytes past which the slot is dropped.
	Ceiling uint64
	// Idle is set while this process does not read the slot.
	Idle bool
	// Measured receives each measurement, which is nil if there is no such slot.
	Measured func(*metrics.SlotUsage)
	Logger   *slog.Logger
}

// SlotConn is an open SlotSource.
type SlotConn interface {
	DatabaseConn
	// HasSlot reports whether this database has a slot.
	HasSlot(ctx context.Context, slot string) (bool, error)
	// SlotElsewhere returns the name of another database of the server that has a slot, or "" if none has.
	SlotElsewhere(ctx context.Context, slot string) (database string, err error)
	// WarnOfIdleSlots logs the slots of other mirrors that nothing reads.
	WarnOfIdleSlots(ctx context.Context, prefix string)
	// Unpublish removes the tables that are no longer selected from the publication. It returns a note for each table
	// that has to stay.
	Unpublish(ctx context.Context, slot string, mirrored envelope.Checkpoint) (notes []string, err error)
	// DropSlot drops a slot. It drops the publication too, unless a slot that matches the regular expression sharers
	// may read it. It returns what it did.
	DropSlot(ctx context.Context, slot, sharers string) (done []string, err error)
}
