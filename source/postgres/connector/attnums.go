package connector

import (
	"math"
	"slices"

	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// attnumSlot is what is known of one attnum. The log has a table's columns in the
// order of their attnums, without the numbers, and under the names that they had then.
type attnumSlot struct {
	names []string
	// sent is set if the log has had the column ever since it was added.
	sent bool
}

// attnumSlots returns a slot for each attnum from 1 that one of so many logged columns may have.
func attnumSlots(now relation, present []pg.Attribute, tracked []debezium.TrackedColumn, logged int) []attnumSlot {
	last := int(now.LastAttnum)
	for _, c := range tracked {
		last = max(last, c.ID)
	}
	for _, a := range present {
		last = max(last, int(a.Num))
	}
	if present == nil && last > 0 { // the table may have gained columns before it was dropped
		last += logged
	}
	slots := make([]attnumSlot, max(last, logged))
	for _, a := range present {
		slots[a.Num-1] = attnumSlot{names: []string{a.Name}, sent: a.Generated == "" && !now.ColumnList}
	}
	for _, c := range tracked {
		if c.ID > 0 {
			slots[c.ID-1].names = append(slots[c.ID-1].names, c.Name, c.Was)
		}
	}
	return slots
}

// matchColumns returns the attnums that each logged column may have. Of the ways to line the
// columns up with the slots, it takes those with the most known names and the fewest sent
// slots left out. Where several are equally good, a column gets its attnum in each of them.
func matchColumns(names []string, slots []attnumSlot) [][]int16 {
	const impossible = math.MinInt32
	gain := func(i, j int) int {
		if slices.Contains(slots[j].names, names[i]) {
			return 1
		}
		return 0
	}
	loss := func(j int) int {
		if slots[j].sent {
			return 1
		}
		return 0
	}
	// best[i][j] is the best score of the columns from i on in the slots from j on. Slots after the last column were added later.
	best := make([][]int, len(names)+1)
	best[len(names)] = make([]int, len(slots)+1)
	for i := range slices.Backward(names) {
		best[i] = make([]int, len(slots)+1)
		best[i][len(slots)] = impossible
		for j := range slices.Backward(slots) {
			best[i][j] = max(best[i+1][j+1]+gain(i, j), best[i][j+1]-loss(j))
		}
	}

	attnums := make([][]int16, len(names))
	reached := make([]bool, len(slots)+1) // the slots at which a best way arrives with the next column
	reached[0] = true
	for i := range names {
		next := make([]bool, len(slots)+1)
		for j := range slots {
			if reached[j] && best[i][j] == best[i+1][j+1]+gain(i, j) {
				attnums[i], next[j+1] = append(attnums[i], int16(j+1)), true
			}
			if reached[j] && best[i][j] == best[i][j+1]-loss(j) {
				reached[j+1] = true
			}
		}
		reached = next
	}
	return attnums
}
