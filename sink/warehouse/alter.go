package warehouse

import (
	"cmp"
	"slices"
	"strings"
)

// A Statement may be run again, unless it has a Done.
type Statement struct {
	SQL string
	// Done counts a row once the statement has run, and none just before.
	Done string
}

func plain(statements ...string) (list []Statement) {
	for _, sql := range statements {
		list = append(list, Statement{SQL: sql})
	}
	return list
}

// Alter returns the statements that make the objects what the registry intends.
// A stored step counts into them, so their order is part of stateFormat.
func (p Plan) Alter(m Migration) []Statement {
	var schemas, clones, drops []string
	var moves []move
	var rest []Statement
	for _, t := range m.Changed {
		old, original := m.old(t.ID), m.old(cmp.Or(t.Work.CloneOf, t.ID))
		if t.made() && !t.dropped() && !p.KeepsSchemas && t.Work.CloneOf == 0 && (t.Schema != old.Schema || (t.Built.Table == m.Generation && !t.Built.Replaced)) {
			schemas = append(schemas, "CREATE SCHEMA IF NOT EXISTS "+p.Database+"."+p.Quote(t.Schema))
		}
		for role, now := range t.objects() {
			was := old.objects()[role]
			switch from, to := p.name(old, was.suffix), p.name(t, now.suffix); {
			case t.Work.CloneOf != 0 && now.exists && now.kind == "TABLE":
				clones = append(clones, p.Clone(p.name(original, original.objects()[role].suffix), to))
			case was.exists && !now.exists:
				drops = append(drops, "DROP "+was.kind+" IF EXISTS "+from.In(p))
			case was.exists && from.In(p) != to.In(p):
				moves = append(moves, p.moveObject(was.kind, from, to, passingName("moving", t.ID)+was.suffix))
			}
		}
		rest = append(rest, plain(t.Work.Erase...)...)
		if reshapes(old, t) {
			rest = append(rest, p.reshape(old, t, m.Generation)...)
		} else if t.Status == retired && t.deduplicates() { // Its last rows may need a column of digests.
			rest = append(rest, p.alterColumns(p.name(t, rawChangesSuffix), original.changeColumns(), t.changeColumns(), nil)...)
		}
		if t.deduplicates() && (reshapes(old, t) || t.Left()) {
			rest = append(rest, Statement{SQL: "CREATE OR REPLACE VIEW " + p.name(t, changesSuffix).In(p) + " AS\n" + p.changesView(t)})
		}
	}
	slices.Sort(schemas)
	return slices.Concat(plain(slices.Compact(schemas)...), plain(clones...), plain(drops...), inTurn(moves), rest)
}

// reshapes reports whether a target's columns or its $live can have changed.
func reshapes(old, t *Table) bool {
	return t.made() && !t.dropped() && t.Lost == "" && t.Status != retired && (t.Status != left || t.Name != old.Name)
}

// reshape gives a target's objects, which have their names by now, their columns.
func (p Plan) reshape(old, t *Table, generation int64) (statements []Statement) {
	table, changes := p.name(t, ""), p.name(t, t.historySuffix())
	onReplace := func(had bool) string {
		if had {
			return p.OnReplace
		}
		return ""
	}
	switch create := "CREATE OR REPLACE TABLE " + table.In(p) + columnList(p.definitions(t.Columns)) + onReplace(t.Built.Replaced); {
	case t.Work.Reload:
		statements = p.reload(old, t)
	case t.Built.Table == generation && t.Preloaded:
		statements = plain(create + " AS\n" + newStepper(p, t, p.Unapplied).preload())
	case t.Built.Table == generation:
		statements = plain(create)
	case t.Built.Rows != generation: // a new copy that builds no table has the old one's columns
		statements = p.alterColumns(table, old.Columns, t.Columns, t.Work.Carried[""])
	}
	switch t.Built.Changes {
	case 0:
	case generation:
		statements = append(statements, plain("CREATE TABLE IF NOT EXISTS "+changes.In(p)+columnList(p.definitions(slices.Concat(changeFields, t.changeColumns()))))...)
	default:
		statements = append(statements, p.alterColumns(changes, old.changeColumns(), t.changeColumns(), t.Work.Carried[changesSuffix])...)
		statements = append(statements, p.deleteOrphans(old, t)...)
	}
	if t.Built.Live == 0 || t.Work.KeepsView {
		return statements
	}
	view := "CREATE OR REPLACE VIEW " + p.name(t, liveSuffix).In(p) + t.Work.Carried[liveSuffix][""] + onReplace(t.Built.Live != generation) + " AS\n" + p.live(t)
	return append(statements, Statement{SQL: view})
}

// reload gives a table other columns and a new copy's rows, without replacing it.
// The old columns go before the rows come, and the new ones get their names
// after that. So a reader may miss a column, but never finds NULL in place of a value.
func (p Plan) reload(old, t *Table) []Statement {
	table := p.name(t, "")
	change := p.changeOfColumns(table, t.Work.present(old.Columns), t.Columns, t.Work.Carried[""])
	load := "INSERT OVERWRITE INTO " + table.In(p) + " (" + strings.Join(change.names, ", ") + ")\n" + newStepper(p, t, p.Unapplied).preload()
	return slices.Concat(plain(change.adds...), plain(change.drops...), plain(load), inTurn(change.moves))
}

func (p Plan) definitions(columns []Column) []string {
	definitions := make([]string, len(columns))
	for i, c := range columns {
		definitions[i] = p.Quote(c.Name) + " " + p.ColumnType(c.Type)
	}
	return definitions
}

func columnList(definitions []string) string {
	return " (\n  " + strings.Join(definitions, ",\n  ") + "\n)"
}

// A columnChange is the parts of the way from one list of a table's columns to another.
type columnChange struct {
	adds, drops, fills []string
	moves              []move
	// names are those of the next columns before the moves, quoted.
	names []string
}

func (p Plan) changeOfColumns(table Name, old, next []Column, carried Carried) (change columnChange) {
	alter := "ALTER TABLE " + table.In(p)
	for _, c := range next {
		was, kept := withTag(old, c.Tag)
		from := was.Name
		if !kept {
			from = passingName("new", c.Tag)
			change.adds = append(change.adds, alter+" ADD COLUMN IF NOT EXISTS "+p.Quote(from)+" "+p.ColumnType(c.Type)+carried[from])
			filled := c.Name
			if p.Unapplied != "" {
				filled = from
			}
			if c.Fill != nil {
				change.fills = append(change.fills, p.Quote(filled)+" = "+p.Convert(c.Type, p.Literal(*c.Fill)))
			}
		}
		change.names = append(change.names, p.Quote(from))
		if p.Quote(from) != p.Quote(c.Name) {
			change.moves = append(change.moves, p.moveColumn(table, from, c.Name, c.Tag))
		}
	}
	for _, was := range old {
		if !slices.ContainsFunc(next, was.sameTag) {
			change.drops = append(change.drops, alter+" DROP COLUMN IF EXISTS "+p.Quote(was.Name))
		}
	}
	return change
}

// alterColumns adds a column under a passing name, so that it has its values by
// the time that it has its own. DuckDB, which shows nothing before the commit,
// takes no ALTER after an UPDATE.
func (p Plan) alterColumns(table Name, old, next []Column, carried Carried) []Statement {
	change := p.changeOfColumns(table, old, next, carried)
	var fill []Statement
	if change.fills != nil {
		fill = plain("UPDATE " + table.In(p) + " SET " + strings.Join(change.fills, ", "))
	}
	if p.Unapplied != "" {
		return slices.Concat(plain(change.adds...), fill, plain(change.drops...), inTurn(change.moves))
	}
	return slices.Concat(plain(change.adds...), plain(change.drops...), inTurn(change.moves), fill)
}
