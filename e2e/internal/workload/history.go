package workload

import (
	"errors"
	"fmt"
	"slices"
)

// Event is a change or a copied row, as it was delivered. A Delete has only its Key.
type Event struct {
	Key
	Row
	Op Op
	// LeftOut says that Doc was marked as unchanged.
	LeftOut bool
}

// Promise is what a path says of its deliveries. Under each, a row's changes
// come in order, none after the copy is left out, and the last event is the row's last state.
type Promise int

const (
	// AtLeastOnce may go back in a row's changes, and go on from there.
	AtLeastOnce Promise = iota
	// ChangesOnce repeats no change, but may copy a row again.
	ChangesOnce
	// AllOnce has one copy, of one commit, and then each later change.
	AllOnce
)

// ErrBehind marks a fault that events still on their way would mend.
var ErrBehind = errors.New("lost, or not there yet")

// CheckHistory judges all events up to the last transaction. Those of one row
// are in the order of their delivery.
func (j *Journal) CheckHistory(events []Event, last int, promise Promise) error {
	histories, delivered := j.histories(last), map[Key][]Event{}
	copied := -1 // the transaction that the latest copy shows
	for _, e := range events {
		if histories[e.Key] == nil {
			return fmt.Errorf("altered: the source never had row %s", e.Key)
		}
		delivered[e.Key] = append(delivered[e.Key], e)
		if e.Op == Read && e.Table == Head {
			copied = max(copied, e.Transaction())
		}
	}
	if copied < 0 {
		return fmt.Errorf("%w: the copy of head", ErrBehind)
	}
	var behind error
	for _, key := range sortedKeys(histories) {
		err := checkRow(histories[key], delivered[key], copied, promise)
		if err == nil {
			continue
		}
		if err = fmt.Errorf("row %s, copied at transaction %d: %w", key, copied, err); !errors.Is(err, ErrBehind) {
			return err
		}
		behind = err
	}
	return behind
}

// checkRow follows a row's events through its history.
func checkRow(history []change, events []Event, copied int, promise Promise) error {
	// owed is the first change that the copy does not stand for, and that has not come.
	owed := slices.IndexFunc(history, func(c change) bool { return c.transaction > copied })
	if owed < 0 {
		owed = len(history)
	}
	inCopy := owed - 1
	at, newest := -1, -1 // the changes of the last event, and of the last that is no Read
	for n, e := range events {
		i := place(history, e, at)
		switch {
		case i < 0:
			return fmt.Errorf("altered: the source never had %s %.20q", e.Op, e.Row)
		case promise == AllOnce && e.Op == Read && (n > 0 || i != inCopy):
			return fmt.Errorf("repeated, or not of the copy's commit: %s", history[i])
		case promise == AllOnce && e.Op != Read && i <= inCopy, promise != AtLeastOnce && e.Op != Read && i <= newest:
			return fmt.Errorf("repeated: %s", history[i])
		case promise == AllOnce && n == 0 && e.Op != Read && inCopy >= 0 && history[inCopy].op != Delete:
			return fmt.Errorf("lost: the copy of %s", history[inCopy])
		case e.Op != Read && i > owed:
			return fmt.Errorf("lost, or out of order: %s, which comes before %s", history[owed], history[i])
		case e.Op != Read && i > max(at, inCopy)+1:
			return fmt.Errorf("out of order: %s follows %s", history[i], history[at])
		}
		at = i
		if e.Op != Read {
			owed, newest = max(owed, i+1), i
		}
	}
	switch final := history[len(history)-1]; {
	case owed < len(history):
		return fmt.Errorf("%w: %s", ErrBehind, history[owed])
	case at == len(history)-1, final.op == Delete && (at < 0 || history[at].op == Delete):
		return nil
	default:
		return fmt.Errorf("%w: its last state, %s", ErrBehind, final)
	}
}

// place returns the change that an event tells of, or -1. Deletes all look alike. So one is taken
// for the next change if it can be, or else for the latest so far, or else for the first of all.
func place(history []change, e Event, at int) int {
	if e.Op != Delete {
		return slices.IndexFunc(history, func(c change) bool {
			return c.op != Delete && c.Body == e.Body && (e.Op == Read || e.Op == c.op) && (e.LeftOut && c.kept && e.Op != Read || !e.LeftOut && c.Doc == e.Doc)
		})
	}
	for i := min(at+1, len(history)-1); i >= 0; i-- {
		if history[i].op == Delete {
			return i
		}
	}
	return slices.IndexFunc(history, func(c change) bool { return c.op == Delete })
}

func (c change) String() string {
	return fmt.Sprintf("the %s of transaction %d (%.12q)", c.op, c.transaction, c.Body)
}
