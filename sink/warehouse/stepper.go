package warehouse

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/sqlgen"
	"github.com/tailrace-cdc/tailrace/sink/stage"
)

// stepper writes one table's SQL. Inside it, columns go by c1, c2 and so on,
// so that no name of the user's can clash with one of the query's.
type stepper struct {
	plan    Plan
	target  *Table
	columns []column
	key     []column
	large   []column // those whose value can be absent
	shared  []string // the names that any template may use
}

type column struct {
	id                            int
	name, inChanges, alias, value string
	// inMirror and inEarlier are its stored value for a comparison, under the table's two aliases.
	inMirror, inEarlier string
	// converted is its value if the staged text is called value.
	converted string
	// digests names the column of those in $changes, if it is deduplicated.
	digests string
}

func (c column) in(columns []column) bool {
	return slices.ContainsFunc(columns, func(other column) bool { return other.id == c.id })
}

// names returns what a pattern may use of the column.
func (c column) names() []string {
	return []string{
		"c", c.alias, "name", c.name, "value", c.value, "id", strconv.Itoa(c.id), "inChanges", c.inChanges,
		"mirror", c.inMirror, "earlier", c.inEarlier, "converted", c.converted, "digests", c.digests,
	}
}

// newStepper is for the staged rows of a relation.
func newStepper(p Plan, t *Table, relation string) *stepper {
	s := &stepper{plan: p, target: t}
	for _, c := range t.Columns {
		text := p.Element(c.Type, c.ID-1)
		if c.Fill != nil {
			text = fmt.Sprintf("(CASE WHEN %s < %d THEN %s ELSE %s END)", p.Width(), c.ID, p.Literal(*c.Fill), text)
		}
		col := column{
			id: c.ID, name: p.Quote(c.Name), inChanges: p.Quote(c.InChanges), alias: "c" + strconv.Itoa(c.ID),
			value: p.Convert(c.Type, text), converted: p.Convert(c.Type, "value"),
			inMirror: p.Uncollated(c.Type, "mirror."+p.Quote(c.Name)), inEarlier: p.Uncollated(c.Type, "earlier."+p.Quote(c.Name)),
		}
		if c.Deduplicated {
			col.digests = p.Quote(c.digests().Name)
		}
		s.columns = append(s.columns, col)
		if c.Key {
			s.key = append(s.key, col)
		} else if c.Large {
			s.large = append(s.large, col)
		}
	}
	if s.key == nil { // its updates come whole
		s.large = nil
	}
	own := relation + " WHERE lineage = " + p.Literal(t.Lineage)
	if t.StoppedIn != 0 {
		own += fmt.Sprintf(" AND commit_lsn <> %d", t.StoppedIn)
	}
	s.shared = []string{
		"table", p.name(t, "").In(p), "history", p.name(t, t.historySuffix()).In(p), "own", own,
		"names", each(s.columns, ", ", "{name}"),
		"values", each(s.columns, ",\n      ", "{value} AS {c}"),
		"columns", each(s.columns, ", ", "{c}"),
		"key", each(s.key, ", ", "{c}"),
		"truncated", op(stage.Truncated), "copied", op(stage.Copied), "created", op(stage.Created),
		"updated", op(stage.Updated), "moved", op(stage.Moved), "deleted", op(stage.Deleted),
		"seen", op(stage.Seen), "arrived", op(stage.Arrived),
	}
	return s
}

func op(letter byte) string { return "'" + string(letter) + "'" }

func (s *stepper) fill(template string, pairs ...string) string {
	return sqlgen.Fill(template, append(pairs, s.shared...)...)
}

// each spells out a pattern for every column, and joins the results.
func each(columns []column, separator, pattern string) string {
	return sqlgen.Each(columns, separator, pattern, column.names)
}

// either is each for all columns, with a pattern of their own for some.
func (s *stepper) either(some []column, separator, forSome, forOthers string) string {
	parts := make([]string, len(s.columns))
	for i, c := range s.columns {
		pattern := forOthers
		if c.in(some) {
			pattern = forSome
		}
		parts[i] = sqlgen.Fill(pattern, c.names()...)
	}
	return strings.Join(parts, separator)
}

// These three select staged rows, to follow a FROM.

func (s *stepper) copied() string { return s.fill("{own} AND op = {copied}") }

func (s *stepper) streamed() string { return s.fill("{own} AND op NOT IN ({copied}, {truncated})") }

// surviving is the changes after the last truncation.
func (s *stepper) surviving() string { return s.streamed() + s.afterTruncation() }

func (s *stepper) afterTruncation() string {
	return "\n      " + s.fill("AND seq > (SELECT COALESCE(MAX(seq), -1) FROM {own} AND op = {truncated})")
}
