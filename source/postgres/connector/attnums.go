package connector

import (
	"math"
	"slices"

	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// attnumCandidate is what is known of one attnum. The log has a table's columns in the order of their attnums, but
// without the numbers, and under the names that the columns had at the time.
type attnumCandidate struct {
	names []string
	// alwaysLogged is set if the log has had the column ever since it was added.
	alwaysLogged bool
}

// attnumCandidates returns a candidate for each attnum, counted from 1, that a logged column may have. logged is the
// number of columns in the log.
func attnumCandidates(now relation, present []pg.Attribute, tracked []debezium.TrackedColumn, logged int) []attnumCandidate {
	last := int(now.LastAttnum)
	for _, c := range tracked {
		last = max(last, c.ID)
	}
	for _, a := range present {
		last = max(last, int(a.Num))
	}
	if present == nil && last > 0 { // The table may have gained columns before it was dropped.
		last += logged
	}
	candidates := make([]attnumCandidate, max(last, logged))
	for _, a := range present {
		candidates[a.Num-1] = attnumCandidate{names: []string{a.Name}, alwaysLogged: a.Generated == "" && !now.ColumnList}
	}
	for _, c := range tracked {
		if c.ID > 0 {
			candidates[c.ID-1].names = append(candidates[c.ID-1].names, c.Name, c.Was)
		}
	}
	return candidates
}

// matchColumns returns the attnums that each logged column may have. Of the ways to line the columns up with the
// candidates, it takes those that match the most names and leave out the fewest alwaysLogged candidates. Where several
// ways are equally good, a column gets its attnum in each of them.
func matchColumns(names []string, candidates []attnumCandidate) [][]int16 {
	const impossible = math.MinInt32
	gain := func(i, j int) int {
		if slices.Contains(candidates[j].names, names[i]) {
			return 1
		}
		return 0
	}
	loss := func(j int) int {
		if candidates[j].alwaysLogged {
			return 1
		}
		return 0
	}
	// best[i][j] is the best score for the columns from i on among the candidates from j on. Candidates after the last
	// column were added later, and cost nothing.
	best := make([][]int, len(names)+1)
	best[len(names)] = make([]int, len(candidates)+1)
	for i := range slices.Backward(names) {
		best[i] = make([]int, len(candidates)+1)
		best[i][len(candidates)] = impossible
		for j := range slices.Backward(candidates) {
			best[i][j] = max(best[i+1][j+1]+gain(i, j), best[i][j+1]-loss(j))
		}
	}

	attnums := make([][]int16, len(names))
	reached := make([]bool, len(candidates)+1) // reached marks the candidates at which a best way arrives with the next column.
	reached[0] = true
	for i := range names {
		next := make([]bool, len(candidates)+1)
		for j := range candidates {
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
