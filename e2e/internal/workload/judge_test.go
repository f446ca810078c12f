package workload

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const copiedAt, lastAt = 10, 60

// faithful returns a copy and then each change, and where the changes begin.
func faithful(j *Journal) (events []Event, streamed int) {
	histories := j.histories(copiedAt)
	for _, key := range sortedKeys(histories) {
		if c := histories[key][len(histories[key])-1]; c.op != Delete {
			events = append(events, Event{Key: key, Row: c.Row, Op: Read})
		}
	}
	streamed = len(events)
	for _, t := range j.upTo(lastAt)[copiedAt+1:] {
		for _, c := range t.changes {
			events = append(events, Event{Key: c.Key, Row: c.Row, Op: c.op})
		}
	}
	return events, streamed
}

func TestEveryFaultOfOneEventIsFound(t *testing.T) {
	j := NewJournal(1)
	events, streamed := faithful(j)
	mustFail := func(what string, i int, promise Promise, events []Event) {
		t.Helper()
		if j.CheckHistory(events, lastAt, promise) == nil {
			t.Errorf("under promise %d, event %d may be %s", promise, i, what)
		}
	}
	for _, promise := range []Promise{AtLeastOnce, ChangesOnce, AllOnce} {
		if err := j.CheckHistory(events, lastAt, promise); err != nil {
			t.Fatal(err)
		}
		mustFail("lost from the copy", 100, promise, slices.Delete(slices.Clone(events), 100, 101))
		for i := streamed; i < streamed+40; i++ {
			mustFail("lost", i, promise, slices.Delete(slices.Clone(events), i, i+1))
			if promise != AtLeastOnce {
				mustFail("repeated", i, promise, slices.Insert(slices.Clone(events), i, events[i]))
			}
			if altered := slices.Clone(events); events[i].Op != Delete {
				altered[i].Doc += "x"
				mustFail("altered", i, promise, altered)
			}
			if next := slices.IndexFunc(events[i+1:], func(e Event) bool { return e.Key == events[i].Key }); next >= 0 {
				swapped := slices.Clone(events)
				swapped[i], swapped[i+1+next] = swapped[i+1+next], swapped[i]
				mustFail("overtaken", i, promise, swapped)
			}
		}
	}
}

func TestAReplayIsAtLeastOnce(t *testing.T) {
	j := NewJournal(2)
	events, streamed := faithful(j)
	for from := streamed; from+90 < len(events) && from < streamed+100; from += 3 {
		if err := j.CheckHistory(slices.Concat(events[:from+90], events[from:]), lastAt, AtLeastOnce); err != nil {
			t.Error(err)
		}
	}
	if j.CheckHistory(slices.Concat(events, events[streamed:streamed+30]), lastAt, AtLeastOnce) == nil {
		t.Error("old changes may come last")
	}
}

func TestOnlyTheStateAtACommitIsWhole(t *testing.T) {
	j := NewJournal(3)
	events, streamed := faithful(j)
	state := map[Key]Row{}
	for i, e := range events[:streamed+60] {
		state[e.Key] = e.Row
		if e.Op == Delete {
			delete(state, e.Key)
		}
		if i < streamed {
			continue
		}
		var rows [][]string
		for key, row := range state {
			rows = append(rows, []string{key.Table, strconv.Itoa(key.ID), row.Body, row.Doc})
		}
		if _, err := j.CheckState(rows); (err == nil) != (e.Table == Head) {
			t.Errorf("after %s of %s: %v", e.Op, e.Key, err)
		}
		if _, err := j.CheckState(append(rows, rows[0])); !strings.HasPrefix(fmt.Sprint(err), "repeated") {
			t.Errorf("with a row twice: %v", err)
		}
	}
}
