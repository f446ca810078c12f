package postgres

import (
	"errors"
	"slices"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// The log gives a table's columns by name and type, and never by attnum, although only the attnum tells a renamed
// column from a dropped and an added one. What is known is a baseline from before, a catalog snapshot from after, and
// that attnums only rise. So the log's columns are matched with every attnum that they could have had, in every way
// that they could have had it.

// A candidate is an attnum that the log may be sending.
type candidate struct {
	sentColumn // Only Num is known of a column that was added and dropped between two catalog reads.
	// dropped is set if the catalog snapshot lacks the column, and added is set if the baseline lacks it.
	dropped, added bool
}

func candidatesBetween(was baseline, now *table) (candidates []candidate) {
	for _, column := range was.Sent {
		_, alive := now.attribute(column.Num)
		candidates = append(candidates, candidate{sentColumn: column, dropped: !alive})
	}
	for num := was.Last + 1; num <= now.LastAttnum; num++ {
		if a, alive := now.attribute(num); !alive {
			candidates = append(candidates, candidate{sentColumn: sentColumn{Num: num}, dropped: true, added: true})
		} else if now.listing.sends(a) {
			candidates = append(candidates, candidate{sentColumn: newSentColumn(a), added: true})
		}
	}
	return candidates
}

// matches reports whether a column of the log could be the candidate. Names prove nothing, since a column may have had
// any name for a while. Nor does the exact type of a dropped column, which can change within its kind without a
// rewrite.
func (s candidate) matches(c pg.Attribute) bool {
	kind := c.Column().Type.Kind
	switch {
	case !s.dropped:
		return s.ref() == c.TypeRef || (isText(s.Type) && isText(c.OID))
	case s.added, s.Name == c.Name, s.Kind == kind:
		return true
	default:
		return isTimestamp(s.Kind) && isTimestamp(kind)
	}
}

func isText(oid uint32) bool { return oid == pgtype.TextOID || oid == pgtype.VarcharOID }

func isTimestamp(k envelope.Kind) bool { return k == envelope.Timestamp || k == envelope.TimestampTZ }

var (
	errSchemaMismatch = errors.New("the log has its columns in a form that the catalog no longer does")
	errAmbiguous      = errors.New("a column was dropped and one like it added, and the log cannot tell them apart")
)

// matchColumns returns the attnum of each column. The attnum is 0 for a column that could be any of several candidates,
// all of which have been dropped anyway.
func matchColumns(columns []pg.Attribute, candidates []candidate) ([]int16, error) {
	possible, fits := possibleMatches(columns, candidates, candidate.matches)
	if !fits {
		return nil, errSchemaMismatch
	}
	nums := make([]int16, len(columns))
	for i, matches := range possible {
		if len(matches) == 1 {
			nums[i] = candidates[matches[0]].Num
		} else if slices.ContainsFunc(matches, func(j int) bool { return !candidates[j].dropped }) {
			return nil, errAmbiguous
		}
	}
	return nums, nil
}

// possibleMatches returns, for each column, the indexes of the candidates that it could be. It reports false if there
// is no way to match all the columns.
func possibleMatches(columns []pg.Attribute, candidates []candidate, holds func(candidate, pg.Attribute) bool) ([][]int, bool) {
	// whole[i][j] is set if the columns from i on can be the candidates from j on. A dropped candidate may be skipped
	// anywhere, and an added one only together with all that follow it.
	whole := make([][]bool, len(columns)+1)
	for i := range slices.Backward(whole) {
		whole[i] = make([]bool, len(candidates)+1)
		whole[i][len(candidates)] = i == len(columns)
		for j, s := range slices.Backward(candidates) {
			if i == len(columns) {
				whole[i][j] = (s.dropped || s.added) && whole[i][j+1]
			} else {
				whole[i][j] = (s.dropped && whole[i][j+1]) || (whole[i+1][j+1] && holds(s, columns[i]))
			}
		}
	}
	possible, starts := make([][]int, len(columns)), []int{0}
	if !whole[0][0] {
		return possible, false
	}
	for i, column := range columns {
		for _, j := range starts {
			for ; j < len(candidates); j++ {
				if whole[i+1][j+1] && holds(candidates[j], column) && !slices.Contains(possible[i], j) {
					possible[i] = append(possible[i], j)
				}
				if !candidates[j].dropped {
					break
				}
			}
		}
		starts = starts[:0]
		for _, j := range possible[i] {
			starts = append(starts, j+1)
		}
	}
	return possible, true
}
