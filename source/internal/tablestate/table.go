// Package tablestate is the state machine that every database source runs for its tables. It decides which status a
// table has, when the table gets a re-snapshot, and what a checkpoint lists. It talks to no database.
//
// A table has a current lineage, which is what the mirror holds, and during a re-snapshot a next one, whose status is
// Incoming. These methods of Set change the status of the current lineage:
//
//	Add                 (none)                   -> Copying
//	RequestResnapshot   Following                -> Copying, or else discards the next lineage
//	Quarantine          any                      -> Quarantined, and discards the next lineage
//	BeginNext           Copying or Quarantined   -> the same, with a next lineage
//	Promote             Copying or Quarantined   -> Following, as the next lineage becomes the current one
//	Drop                any                      -> Dropped, which one checkpoint lists
//	Deselect, Remove    any                      -> (none)
//
// A source embeds State in its own per-table type, implements Table, and keeps its tables in a Set. Between two
// transactions it starts a Resnapshot of the Due tables, or collects the results of one, and it commits the Set's
// Entries if CheckpointNow is set or the receiver asks.
//
// A next lineage outlives the transaction snapshot in which it began. It takes changes all the while, and checkpoints
// store its Progress, so that another Resnapshot can read the rest of its rows, in this run or a later one.
//
// Its Go API is not promised.
package tablestate

import (
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// State is the part of a table's state that all sources share. L is the source's type for a lineage.
//
// At most one lineage takes changes: Next is nil while Current is Following.
type State[L any] struct {
	// Current is the lineage that the mirror holds. Next is the one that a running re-snapshot will replace it with,
	// or nil.
	Current, Next *L
	// Progress is that of Next. It is nil if the re-snapshot keeps none. The source sets it before BeginNext.
	Progress Progress
	// listed is what withProgress has made of the entry listedFor.
	listed, listedFor *envelope.Table

	// ResnapshotWanted asks for a re-snapshot, no sooner than NotBefore. A source sets ResnapshotWanted when it sees a
	// change that may have removed the cause of a quarantine.
	ResnapshotWanted bool
	NotBefore        time.Time

	// failures counts the quarantines since the last successful re-snapshot.
	failures int
}

func (s *State[L]) state() *State[L] { return s } //nolint:unused // Set calls it through Table, which the linter does not follow.

// Table is a source's per-table type, which embeds State. K identifies a table in the source's log.
type Table[K comparable, L any] interface {
	state() *State[L]

	// Key identifies the table. It must not change while the table is in a Set.
	Key() K
	// Entry returns one of the table's lineages as a checkpoint lists it.
	Entry(*L) *envelope.Table
	// Revise replaces the current lineage's entry with an edited copy, since an entry never changes once it has been
	// handed out.
	Revise(edit func(*envelope.Table))
}

// IsCurrent reports whether a checkpoint's entry is the current lineage of a table that still exists.
func IsCurrent(entry *envelope.Table) bool {
	return entry.Status != envelope.Incoming && entry.Status != envelope.Dropped
}
