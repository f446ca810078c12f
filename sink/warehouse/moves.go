package warehouse

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A move gives a table, a view or a column another name.
type move struct {
	from, to place
	// aside is a name that nothing has, for getting out of another's way.
	aside      place
	statements func(from, to place) []Statement
}

// passing matches every passingName, which nothing else may have.
var passing = regexp.MustCompile(`(?i)^_tailrace_[a-z]+_\d+$`)

func passingName(purpose string, id int) string { return fmt.Sprintf("_tailrace_%s_%d", purpose, id) }

// inTurn orders moves so that each finds its name free.
func inTurn(moves []move) (statements []Statement) {
	for len(moves) > 0 {
		free := slices.IndexFunc(moves, func(m move) bool {
			return !slices.ContainsFunc(moves, func(other move) bool { return fold(other.from[0], other.from[1]) == fold(m.to[0], m.to[1]) })
		})
		if free < 0 { // they go round in a circle
			m := &moves[0]
			statements, m.from = append(statements, m.statements(m.from, m.aside)...), m.aside
			moves = append(moves[1:], *m)
			continue
		}
		statements = append(statements, moves[free].statements(moves[free].from, moves[free].to)...)
		moves = slices.Delete(moves, free, free+1)
	}
	return statements
}

func (p Plan) moveObject(kind string, from, to Name, aside string) move {
	return move{
		from: place{from.Schema, from.Table}, to: place{to.Schema, to.Table}, aside: place{from.Schema, aside},
		statements: func(from, to place) []Statement {
			statements := plain(p.Move(kind, Name{p.Database, from[0], from[1]}, Name{p.Database, to[0], to[1]})...)
			statements[0].Done = p.count("tables", to)
			return statements
		},
	}
}

func (p Plan) moveColumn(table Name, from, to string, tag int) move {
	return move{
		from: place{"", from}, to: place{"", to}, aside: place{"", passingName("moving", tag)},
		statements: func(from, to place) []Statement {
			return []Statement{{
				SQL:  "ALTER TABLE " + table.In(p) + " RENAME COLUMN " + p.Quote(from[1]) + " TO " + p.Quote(to[1]),
				Done: p.count("columns", place{table.Schema, table.Table}) + " AND column_name = " + p.Literal(strings.ToUpper(to[1])),
			}}
		},
	}
}

// count is only run by Snowflake, where names are in upper case.
func (p Plan) count(view string, table place) string {
	table = fold(table[0], table[1])
	return fmt.Sprintf("SELECT COUNT(*) FROM information_schema.%s WHERE table_catalog = CURRENT_DATABASE() AND table_schema = %s AND table_name = %s",
		view, p.Literal(table[0]), p.Literal(table[1]))
}
