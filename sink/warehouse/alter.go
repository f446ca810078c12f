package warehouse

import (
	"cmp"
	"slices"
	"strings"
)

// A Statement is one step of a migration. It is safe to run again, unless it has a Done.
type Statement struct {
	SQL string
	// Done is a query whose count is 0 just before the statement has run. It is above 0 afterwards, unless the statement
	// may run again until the next one has.
	Done string
}

// beforeDrop wraps statements that read a column which a later statement drops. So they are not run again after that.
func beforeDrop(statements ...string) (list []Statement) {
	for _, sql := range statements {
		list = append(list, Statement{SQL: sql, Done: "SELECT 0"})
	}
	return list
}

// repeatable wraps statements that are safe to run again.
func repeatable(statements ...string) (list []Statement) {
	for _, sql := range statements {
		list = append(list, Statement{SQL: sql})
	}
	return list
}

// Alter returns the statements that bring the tables and views to the migration's generation of the registry. The state
// stores progress as an index into these statements, so their order is part of stateFormat.
func (p Plan) Alter(m Migration) []Statement {
	var schemas, clones, drops []string
	var renames []rename
	var rest []Statement
	for _, t := range m.Changed {
		old, original := m.old(t.ID), m.old(cmp.Or(t.Work.CloneOf, t.ID))
		if t.created() && !t.dropped() && !p.KeepsSchemas && t.Work.CloneOf == 0 &&
			(t.Schema != old.Schema || (t.Built.Table == m.Generation && !t.Built.Replaced)) {
			schemas = append(schemas, "CREATE SCHEMA IF NOT EXISTS "+p.Database+"."+p.Quote(t.Schema))
		}
		for role, now := range t.objects() {
			was := old.objects()[role]
			switch from, to := p.name(old, was.suffix), p.name(t, now.suffix); {
			case t.Work.CloneOf != 0 && now.exists && now.kind == "TABLE":
				clones = append(clones, p.Clone(t.kind(), p.name(original, original.objects()[role].suffix), to))
			case was.exists && !now.exists:
				drops = append(drops, "DROP "+was.kind+" IF EXISTS "+from.In(p))
			case was.exists && from.In(p) != to.In(p):
				renames = append(renames, p.renameObject(was.kind, from, to, tempName("moving", t.ID)+was.suffix))
			}
		}
		rest = append(append(rest, repeatable(t.Work.Erase...)...), p.endHistory(old, t)...)
		if columnsMayChange(old, t) {
			rest = append(rest, p.alterObjects(old, t, m.Generation)...)
		} else if t.Status == retired && t.deduplicates() { // Its last rows may need a column of digests.
			rest = append(rest, p.alterColumns(p.name(t, rawChangesSuffix), original.changeColumns(), t.changeColumns(), nil, nil)...)
		}
		if t.deduplicates() && (columnsMayChange(old, t) || t.Left()) {
			rest = append(rest, Statement{SQL: "CREATE OR REPLACE VIEW " + p.name(t, changesSuffix).In(p) + " AS\n" + p.changesView(t)})
		}
	}
	slices.Sort(schemas)
	return slices.Concat(repeatable(slices.Compact(schemas)...), repeatable(clones...), repeatable(drops...), orderRenames(renames), rest)
}

// columnsMayChange reports whether a table's columns or its $live can have changed.
func columnsMayChange(old, t *Table) bool {
	return t.created() && !t.dropped() && t.Lost == "" && t.Status != retired && (t.Status != left || t.Name != old.Name)
}

// alterObjects gives a table and its other objects their columns. The objects already have their new names.
func (p Plan) alterObjects(old, t *Table, generation int64) (statements []Statement) {
	table, changes := p.name(t, ""), p.name(t, t.changesTableSuffix())
	onReplace := func(had bool) string {
		if had {
			return p.OnReplace
		}
		return ""
	}
	switch create := "CREATE OR REPLACE " + t.kind() + " " + table.In(p) + p.contents(t, "", generation) + onReplace(t.Built.Replaced); {
	case t.isAlteredIn(generation):
		statements = p.alterTable(old, t)
	case t.Work.Reload:
		statements = p.reload(old, t)
	case t.Built.Table == generation && t.Preloaded:
		statements = repeatable(create + " AS\n" + newSQLBuilder(p, t, p.Unapplied).preload())
	case t.Built.Table == generation:
		statements = repeatable(create)
	}
	switch t.Built.Changes {
	case 0:
	case generation:
		statements = append(statements, Statement{SQL: "CREATE " + t.kind() + " IF NOT EXISTS " + changes.In(p) + p.contents(t, t.changesTableSuffix(), generation)})
	default:
		statements = append(statements, p.alterColumns(changes, old.changeColumns(), t.changeColumns(), t.Work.Policies[changesSuffix], nil)...)
		statements = append(statements, p.deleteOrphans(old, t)...)
	}
	statements = append(statements, p.alterHistory(old, t, generation)...)
	if t.Built.Live == 0 || t.Work.KeepsView {
		return statements
	}
	view := "CREATE OR REPLACE VIEW " + p.name(t, liveSuffix).In(p) +
		t.Work.Policies[liveSuffix][""] + onReplace(t.Built.Live != generation) + " AS\n" + p.storedLive(t)
	return append(statements, Statement{SQL: view})
}

// contents returns what follows the name in the statement that creates one of a table's objects. A clone is made without
// COPY GRANTS, so that it gets the future grants of its schema.
func (p Plan) contents(t *Table, suffix string, generation int64) string {
	columns := t.tableColumns()
	switch {
	case t.ClonedIn != 0 && t.Built.Table == generation:
		return " CLONE " + p.loadingName(t, suffix).In(p)
	case suffix == historySuffix:
		columns = t.columnsOf(suffix)
	case suffix != "":
		columns = slices.Concat(changeFields, t.changeColumns())
	}
	return columnList(p.definitions(columns))
}

// isAlteredIn reports whether a generation alters the mirrored table's columns, and keeps its rows. A new snapshot that
// replaces the rows either creates or reloads the table, or finds the columns that it needs.
func (t *Table) isAlteredIn(generation int64) bool {
	return t.Adopted || (t.Built.Table != generation && (t.Built.Rows != generation || t.keepsRows()))
}

// alterTable gives the mirrored table its next columns and marks, and keeps its rows.
func (p Plan) alterTable(old, t *Table) []Statement {
	table, present := p.name(t, ""), presentColumns(old, t)
	statements := beforeDrop(p.AllowNulls(table, t.Work.Required)...)
	for _, names := range t.Work.SetAside {
		statements = append(statements, orderRenames([]rename{p.renameColumn(table, names[0], names[1], 0)})...)
	}
	if !t.SoftDelete && slices.ContainsFunc(present, deletedMark.sameTag) {
		statements = append(statements, beforeDrop(p.DeleteWhere(table, p.Quote(DeletedColumn)))...)
	}
	values := p.convertedValues(present, t.Columns, t.Work.Retyped)
	values[deletedMark.Tag], values[syncedAtMark.Tag] = "FALSE", p.timeOf(t.Work.AsOf)
	return append(statements, p.alterColumns(table, present, t.tableColumns(), t.Work.Policies[""], values)...)
}

// reload gives a table other columns and the rows of a new snapshot, without replacing the table. The old columns are
// dropped before the rows are inserted, and the new columns get their names after that. So a reader may miss a column,
// but never finds NULL in place of a value.
func (p Plan) reload(old, t *Table) []Statement {
	table := p.name(t, "")
	change := p.changeOfColumns(table, presentColumns(old, t), t.Columns, t.Work.Policies[""], nil)
	load := "INSERT OVERWRITE INTO " + table.In(p) + " (" + strings.Join(change.names, ", ") + ")\n" + newSQLBuilder(p, t, p.Unapplied).preload()
	return slices.Concat(change.adds, repeatable(change.drops...), repeatable(load), orderRenames(change.renames))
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

// A columnChange holds the statements that take a table from one list of columns to another.
type columnChange struct {
	adds         []Statement
	drops, fills []string
	// values gives added columns values that may come from the columns that are dropped.
	values  []Assignment
	renames []rename
	// names holds the quoted names that the next columns have before the renames.
	names []string
}

// changeOfColumns compares two lists of columns. values has, by tag, the first values of some new columns. Any other new
// column gets its Fill.
func (p Plan) changeOfColumns(table Name, old, next []Column, carried PolicyClauses, values map[int]string) (change columnChange) {
	alter := "ALTER TABLE " + table.In(p)
	for _, c := range next {
		was, kept := withTag(old, c.Tag)
		from, value := was.Name, values[c.Tag]
		if kept && p.needsNewColumn(was, c) {
			kept, value = false, p.widened(was, c)
		}
		if !kept {
			from = tempName("new", c.Tag)
			c.Defaulted = c.Defaulted && c.Fill != nil && value == ""
			change.adds = append(change.adds, p.addColumn(table, from, c, carried[from]))
		}
		switch {
		case kept && p.SQLType(was.Type) != p.SQLType(c.Type):
			change.adds = append(change.adds, Statement{SQL: p.Retype(table, Assignment{from, c.Type, p.widened(was, c)}, was.Type)})
		case kept, value == "NULL", c.Defaulted:
		case value != "":
			change.values = append(change.values, Assignment{from, c.Type, value})
		case c.Fill != nil && p.Unapplied != "":
			change.fills = append(change.fills, p.Quote(from)+" = "+p.Convert(c.Type, p.Literal(*c.Fill)))
		case c.Fill != nil:
			change.fills = append(change.fills, p.Quote(c.Name)+" = "+p.Convert(c.Type, p.Literal(*c.Fill)))
		}
		change.names = append(change.names, p.Quote(from))
		if p.Quote(from) != p.Quote(c.Name) {
			change.renames = append(change.renames, p.renameColumn(table, from, c.Name, c.Tag))
		}
	}
	for _, was := range old {
		if c, kept := withTag(next, was.Tag); !kept || p.needsNewColumn(was, c) {
			change.drops = append(change.drops, alter+" DROP COLUMN IF EXISTS "+p.Quote(was.Name))
		}
	}
	return change
}

// addColumn returns the statement that adds a column under a name. Snowflake takes no IF NOT EXISTS with a DEFAULT.
func (p Plan) addColumn(table Name, name string, c Column, policies string) Statement {
	alter, definition := "ALTER TABLE "+table.In(p)+" ADD COLUMN ", p.Quote(name)+" "+p.ColumnType(c.Type)
	if !c.Defaulted {
		return Statement{SQL: alter + "IF NOT EXISTS " + definition + policies}
	}
	return Statement{SQL: alter + definition + " DEFAULT " + p.Default(c.Type, *c.Fill) + policies, Done: p.columnQuery(table, name)}
}

// alterColumns takes a table from one list of columns to another. It adds a column under a temporary name, so that the
// column has its values by the time that it has its final name. DuckDB allows no ALTER after an UPDATE, so there a Fill
// comes last, which is safe because DuckDB shows nothing before the commit.
func (p Plan) alterColumns(table Name, old, next []Column, carried PolicyClauses, values map[int]string) []Statement {
	change := p.changeOfColumns(table, old, next, carried, values)
	var fill []Statement
	if change.fills != nil {
		fill = repeatable("UPDATE " + table.In(p) + " SET " + strings.Join(change.fills, ", "))
	}
	adds := slices.Concat(change.adds, beforeDrop(p.Assign(table, change.values...)...))
	if p.Unapplied != "" {
		return slices.Concat(adds, fill, repeatable(change.drops...), orderRenames(change.renames))
	}
	return slices.Concat(adds, repeatable(change.drops...), orderRenames(change.renames), fill)
}
