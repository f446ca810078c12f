package cascade

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
)

const (
	// maxBytes bounds the entries of a Journal, and again the rows that a flush looks up. A checkpoint is due at
	// dueBytes, which leaves the rest for one large transaction.
	maxBytes = 64 << 20
	dueBytes = maxBytes / 4

	// entryBytes, originBytes and rowBytes are roughly what an entry, its origin and a found row take beside their text.
	entryBytes, originBytes, rowBytes = 96, 256, 160
	// firstBytesPerCascade stands in for the size of a cascade's rows until a flush has measured it.
	firstBytesPerCascade = 2 << 10

	// maxRounds bounds the replays of a flush. Each level of a cascade needs up to three, and InnoDB allows 15 levels.
	maxRounds = 100
)

// Journal holds the changes of child tables since the last checkpoint, and the cascades among them. It is not safe for
// concurrent use.
type Journal struct {
	Lookup driver.LookupFunc
	// Weigh returns a weight for each text. Two texts are equal under the collation if their weights are.
	Weigh func(ctx context.Context, collation string, texts []string) ([]string, error)
	// Deliver passes a change on.
	Deliver func(context.Context, *envelope.Change) error

	entries         []entry
	bytes, cascades int
	// bytesPerCascade is how much the last flush has looked up for each cascade, or 0.
	bytesPerCascade int
	// keysOnly holds the lineages of which the target could give the keys, but not whole rows.
	keysOnly map[string]bool
}

// An entry is a change of a child, or else, with a step, the change of the values that a foreign key refers to.
type entry struct {
	child         *Child
	step          *Step
	table         *envelope.Table
	op            envelope.Op
	before, after packedRow
	// origin is nil if the change has been delivered.
	origin *envelope.Origin
}

// Change notes a change of a child. It delivers the change, unless that has to wait for an earlier cascade.
func (j *Journal) Change(ctx context.Context, child *Child, c *envelope.Change) error {
	e := entry{child: child, table: c.Table, op: c.Op, before: pack(c.Before), after: pack(c.After)}
	if child.Since != 0 {
		e.origin = cloneOrigin(c.Origin)
		j.add(e)
		return nil
	}
	j.add(e)
	return j.Deliver(ctx, c)
}

// A Cascade is a parent's change that Fires.
type Cascade struct{ entry }

// NewCascade copies the values that a step's key refers to, before and after a parent's change.
func NewCascade(step *Step, before, after envelope.Row, origin envelope.Origin) Cascade {
	return Cascade{entry{child: step.key.child, step: step, before: pack(before), after: pack(after), origin: cloneOrigin(origin)}}
}

// Row returns the index of the parent's change among the rows of its binlog event.
func (c Cascade) Row() int { return c.origin.Binlog.Row }

// Add notes a cascade.
func (j *Journal) Add(c Cascade) {
	j.cascades++
	j.add(c.entry)
}

func (j *Journal) add(e entry) {
	j.entries = append(j.entries, e)
	j.bytes += entryBytes + len(e.before) + len(e.after)
	if e.origin != nil {
		j.bytes += originBytes
	}
}

func cloneOrigin(o envelope.Origin) *envelope.Origin {
	o.Binlog = new(*o.Binlog)
	o.Binlog.GTID, o.Binlog.Query = bytes.Clone(o.Binlog.GTID), bytes.Clone(o.Binlog.Query)
	return &o
}

// HasCascades reports whether a flush has to look up any rows.
func (j *Journal) HasCascades() bool { return j.cascades > 0 }

// IsDue reports whether there should be a checkpoint before the next transaction.
func (j *Journal) IsDue() bool {
	perCascade := j.bytesPerCascade
	if perCascade == 0 {
		perCascade = firstBytesPerCascade
	}
	return j.bytes >= dueBytes || j.cascades*perCascade >= dueBytes
}

// IsFull reports whether the journal has to be flushed, even within a transaction.
func (j *Journal) IsFull() bool { return j.bytes >= maxBytes }

// Flush delivers the changes that were held back, and those that the cascades have made, and empties the journal. The
// children are all that it has seen. One whose cascades cannot be worked out gets an Err, and its changes are delivered
// as Unmirrored. Flush itself fails only if the run cannot go on.
func (j *Journal) Flush(ctx context.Context, children []*Child) error {
	defer func() { j.entries, j.bytes, j.cascades = nil, 0, 0 }()
	if !slices.ContainsFunc(children, func(c *Child) bool { return c.Since != 0 }) {
		return nil
	}
	known := newWeights()
	if err := j.prepare(ctx, children, known); err != nil {
		return err
	}
	if j.cascades > 0 {
		j.bytesPerCascade = 1 + foundBytes(children)/j.cascades
	}
	final := newReplay(children, known)
	final.deliver = func(c *envelope.Change) error { return j.Deliver(ctx, c) }
	return final.run(j.entries)
}

var errTooDeep = errors.New("the cascades take too many steps")

// prepare replays the journal without delivering anything, and fetches what the replay has lacked, until it lacks
// nothing. A replay that lacks rows may go wrong, but then at worst it asks for too many.
func (j *Journal) prepare(ctx context.Context, children []*Child, known *weights) error {
	for range maxRounds {
		trial := newReplay(children, known)
		err := trial.run(j.entries)
		switch {
		case err != nil:
		case len(known.missing) > 0:
			err = known.fetch(ctx, j.Weigh)
		case len(trial.missing) > 0:
			err = j.lookUpAll(ctx, children, trial.missing)
		default:
			for child, cause := range trial.faults {
				child.fail(cause)
			}
			return nil
		}
		if err != nil {
			return err
		}
	}
	for _, child := range children {
		if child.Since != 0 {
			child.fail(errTooDeep)
		}
	}
	return nil
}
