// Package cascade works out the changes that foreign keys make without a trace in the binlog.
//
// InnoDB carries out CASCADE and SET NULL below the binlog, which has only the parent's change. The rows that such a
// change affects are the mirror's rows as of the last checkpoint, as altered by the changes since. So a Journal keeps
// those changes, and from a table's first cascade on it holds them back. Before the next checkpoint it looks up the rows
// that the cascades need, replays everything in the binlog's order, and delivers ordinary deletes and updates.
//
// Its Go API is not promised.
package cascade

import (
	"github.com/tailrace-cdc/tailrace/envelope"
	"slices"
)

// A Child is a mirrored table that foreign keys may change. It serves until its Journal is flushed.
type Child struct {
	// Stored is the table as the last checkpoint lists it. Table has the same columns, and describes the changes.
	Stored, Table *envelope.Table
	// Admit checks a change that a cascade has made.
	Admit func(*envelope.Change) error

	// Since is the CommitLSN of the first transaction that may have cascaded to the table, or 0. Err says, after a
	// flush, why the cascades could not be worked out. The table's changes from that transaction on are then void.
	Since uint64
	Err   error

	keys []*Key
	// inKeys holds the columns that a foreign key has, or refers to. updated is set if a cascade may update rows.
	inKeys  map[int]bool
	updated bool
	// below holds the tables that a cascade goes on to.
	below []*Child
	// found holds the rows that lookups have returned, by identity.
	found      map[string]counted
	foundBytes int
}

// A Key is a foreign key of a Child.
type Key struct {
	child *Child
	// columns are indexes into the child's columns. Each has a collation, which is empty if only equal bytes are equal.
	columns    []int
	collations []string

	// lookedUp holds the values, as weights.of gives them, of which all rows have been found. complete is set if that
	// holds for every value.
	lookedUp map[string]bool
	complete bool
}

// NewKey adds a foreign key to the table. The columns are indexes into the table's, and each has a collation, which is
// empty if its values are compared by their bytes.
func (c *Child) NewKey(columns []int, collations []string) *Key {
	k := &Key{child: c, columns: columns, collations: collations, lookedUp: map[string]bool{}}
	c.keys = append(c.keys, k)
	c.noteKey(columns)
	return k
}

// An Action is what a foreign key does to the rows that refer to a changed parent.
type Action byte

// The actions. Copy is ON UPDATE CASCADE.
const (
	Delete Action = iota
	SetNull
	Copy
)

// A Step is one foreign key's part in a cascade. Steps may form a cycle.
type Step struct {
	key    *Key
	action Action
	onward []onwardStep
}

// An onwardStep follows from the change of a row. Its key refers to the given columns of that row.
type onwardStep struct {
	*Step
	referenced []int
}

// NewStep returns a step, first needed in the transaction that has a CommitLSN. From now on the changes of the key's
// table are held back.
func (k *Key) NewStep(action Action, commitLSN uint64) *Step {
	if k.child.Since == 0 {
		k.child.Since = commitLSN
	}
	k.child.updated = k.child.updated || action != Delete
	return &Step{key: k, action: action}
}

// Then adds a step for each row that s changes. Its key refers to the given columns of that row.
func (s *Step) Then(next *Step, referenced []int) {
	s.onward = append(s.onward, onwardStep{next, referenced})
	child := s.key.child
	if !slices.Contains(child.below, next.key.child) {
		child.below = append(child.below, next.key.child)
	}
	child.noteKey(referenced)
}

func (c *Child) noteKey(columns []int) {
	if c.inKeys == nil {
		c.inKeys = map[int]bool{}
	}
	for _, i := range columns {
		c.inKeys[i] = true
	}
}

// fail gives up on the table, and on those that its cascades go on to.
func (c *Child) fail(cause error) {
	if c.Err != nil {
		return
	}
	c.Err, c.found, c.foundBytes = cause, nil, 0
	for _, other := range c.below {
		other.fail(cause)
	}
}
