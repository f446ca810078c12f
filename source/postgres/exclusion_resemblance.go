package postgres

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source/internal/tablestate"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// resemblance is the way in which a column resembles an excluded one, and so may hold its values.
type resemblance string

const (
	sameName    resemblance = "name"
	samePlace   resemblance = "place"
	inType      resemblance = "type"
	generated   resemblance = "generated"
	inPartition resemblance = "partition"
)

// explain returns a clause that says why a guard of some kind has a resembling column.
func (c columnRecord) explain(kind string) string {
	return fmt.Sprintf(map[resemblance]string{
		sameName:    "it has a name that the %s column %s has or had",
		samePlace:   "it may take the place of the %s column %s in a new table of the same name",
		inType:      "its type has a field for the %s column %s",
		generated:   "it is computed from the %s column %s",
		inPartition: "in one of its partitions it is the %s column %s",
	}[c.Resemblance], kind, c.Cause)
}

// excludeResembling excludes the columns that may hold excluded values, in the tables that have changed in a catalog
// snapshot.
//
// A name is weak evidence, so it counts only against a column that is new to the mirror, in a table that the user did
// not ask for by name. The other kinds of resemblance count against any column.
func (g *guard) excludeResembling(ctx context.Context, conn *pgx.Conn, catalog *catalogSnapshot, changed []*table) error {
	fields, err := readFields(ctx, conn, changed)
	if err != nil {
		return err
	}
	inputs, err := readGenerationInputs(ctx, conn, changed)
	if err != nil {
		return err
	}
	for _, t := range changed {
		g.excludeGenerated(t, inputs[t.OID]) // The names of these columns then count against other tables.
	}
	for _, t := range changed {
		g.excludeByName(catalog.relations.byOID[t.OID], t, fields[t.OID])
	}
	// These checks come after all the checks by name, since they depend on which other columns are excluded.
	for _, t := range changed {
		g.excludeByPartition(t)
		for _, field := range fields[t.OID] {
			g.excludeDependent(field, inType)
		}
		g.excludeGenerated(t, inputs[t.OID])
	}
	return nil
}

// excludeGenerated excludes the columns that are computed from an excluded one.
// Their names become aliases, because in a copy of the table they are ordinary columns.
func (g *guard) excludeGenerated(t *table, inputs []dependency) {
	for _, input := range inputs {
		if a, _ := t.attribute(input.Num); g.excludeDependent(input, generated) {
			g.addAliases(g.column(t.OID, a.Num).Cause, aliases{Columns: []string{a.Name}})
		}
	}
}

// excludeByName records every column of a table, and excludes the new ones that have an excluded column's name.
func (g *guard) excludeByName(r *relation, t *table, fields []dependency) {
	names := t.columnNames()
	newTable := g.source.selectors[t.OID] == ""
	var inherited []string // from the table whose name this one has just taken
	if was := g.Tables[t.OID]; newTable || (was != nil && (was.Schema != r.Schema || was.Name != r.Name)) {
		inherited = slices.DeleteFunc(slices.Collect(maps.Values(names)), func(name string) bool {
			return !slices.Contains(g.plainColumns[[2]string{r.Schema, r.Name}], name)
		})
	}
	record, allowed := g.table(r), matchColumnNames(r, names, g.source.cfg.AllowColumns)
	for num, name := range names {
		c, seen := record.Columns[num]
		cleared := c.excluded() && c.Resemblance == sameName && g.Aliases[c.Cause].keepsMirrored(name, inherited)
		if cleared || !seen {
			c = g.classifyNewColumn(t, newTable, name, inherited, slices.DeleteFunc(slices.Clone(fields), func(f dependency) bool {
				return f.Num != num
			}))
		}
		c.Name = name
		if allowed[num] != "" {
			c.AllowedBy = allowed[num]
		}
		record.Columns[num] = c
	}
}

func (g *guard) classifyNewColumn(t *table, newTable bool, name string, inherited []string, fields []dependency) columnRecord {
	for _, cause := range slices.Sorted(maps.Keys(g.Aliases)) {
		switch known := g.Aliases[cause]; {
		case g.source.firstSelection && !slices.Contains(g.resolved, cause):
		case t.selectedByName() && !slices.Contains(known.Tables, t.String()):
		case known.keepsMirrored(name, inherited):
		case known.hasColumn(name) || known.hasColumn(pg.OriginalColumn(name)):
			return columnRecord{Cause: cause, Resemblance: sameName}
		case slices.ContainsFunc(fields, func(f dependency) bool { return known.hasColumn(f.OnName) }):
			return columnRecord{Cause: cause, Resemblance: inType}
		case newTable && slices.Contains(known.renamedIn(t), name):
			return columnRecord{Cause: cause, Resemblance: samePlace}
		}
	}
	return columnRecord{}
}

// keepsMirrored reports whether a column goes on being mirrored in a table that has replaced a mirrored one, and has
// inherited some of its columns. One of the inherited columns has to show that the table is not a copy of the excluded
// column's table.
func (a *aliases) keepsMirrored(column string, inherited []string) bool {
	return slices.Contains(inherited, column) && len(a.Siblings) > 0 &&
		slices.ContainsFunc(inherited, func(name string) bool { return !slices.Contains(a.Siblings, name) && !a.hasColumn(name) })
}

// renamedIn returns the names that the excluded column may have in a table that has replaced its own, as when pg-osc
// renames it. If the table has none of the column's known names, the candidates are the columns that the old table did
// not have.
func (a *aliases) renamedIn(t *table) []string {
	others := slices.DeleteFunc(slices.Collect(maps.Values(t.columnNames())), func(name string) bool {
		return slices.Contains(a.Siblings, name)
	})
	unrelated := len(others) > 1 && len(others) == len(t.all)
	if unrelated || !slices.Contains(a.Tables, t.String()) || slices.ContainsFunc(others, a.hasColumn) {
		return nil
	}
	return others
}

// excludeByPartition excludes a column that is excluded in a partition, whose rows come through the table.
func (g *guard) excludeByPartition(t *table) {
	for _, p := range t.partitions {
		record := g.Tables[p.OID]
		if record == nil {
			continue
		}
		for num, c := range record.Columns {
			if i := slices.IndexFunc(t.all, func(a pg.Attribute) bool { return a.Name == c.Name }); i >= 0 {
				g.excludeDependent(dependency{Table: t.OID, Num: t.all[i].Num, OnTable: p.OID, OnNum: num}, inPartition)
			}
		}
	}
}

// A dependency is a column whose values contain, or follow from, those of another.
type dependency struct {
	Table   uint32
	Num     int16
	OnTable uint32
	OnNum   int16
	OnName  string
}

// excludeDependent excludes a column if it depends on an excluded one, and reports whether that is new.
func (g *guard) excludeDependent(d dependency, how resemblance) bool {
	on, c := g.column(d.OnTable, d.OnNum), g.column(d.Table, d.Num)
	if !on.excluded() || c.Cause != "" {
		return false
	}
	c.Cause, c.Resemblance = on.Cause, how
	g.Tables[d.Table].Columns[d.Num] = c
	return true
}

const fieldsQuery = typesInside + `
SELECT holder.attrelid, holder.attnum, field.attrelid, field.attnum, field.attname
FROM inside JOIN pg_type t USING (oid)
JOIN pg_attribute field ON field.attrelid = t.typrelid AND field.attnum > 0 AND NOT field.attisdropped
JOIN pg_attribute holder ON holder.atttypid = top AND holder.attrelid = ANY($2)
ORDER BY 1, 2, 3, 4`

// readFields returns, by table, the fields of the row types and composites at any depth of its columns.
func readFields(ctx context.Context, conn *pgx.Conn, tables []*table) (map[uint32][]dependency, error) {
	var types, oids []uint32
	for _, t := range tables {
		if len(t.UserTypes) > 0 {
			types, oids = append(types, t.UserTypes...), append(oids, t.OID)
		}
	}
	if oids == nil {
		return nil, nil
	}
	return readDependencies(ctx, conn, fieldsQuery, types, oids)
}

// generationInputsQuery finds the inputs of generated columns. In pg_depend the dependent object is the expression, or
// in Postgres 14 the column itself.
const generationInputsQuery = `
SELECT adrelid, adnum, refobjid, refobjsubid::int2, ''
FROM pg_attrdef d JOIN pg_depend ON (refclassid, refobjid) = ('pg_class'::regclass, adrelid) AND refobjsubid NOT IN (0, adnum)
WHERE adrelid = ANY($1) AND (classid, objid, objsubid) IN (('pg_attrdef'::regclass, d.oid, 0), ('pg_class'::regclass, adrelid, adnum))
ORDER BY 1, 2, 4`

// readGenerationInputs returns, by table, the columns that its generated columns are computed from.
func readGenerationInputs(ctx context.Context, conn *pgx.Conn, tables []*table) (map[uint32][]dependency, error) {
	var oids []uint32
	for _, t := range tables {
		if slices.ContainsFunc(t.all, func(a pg.Attribute) bool { return a.Generated != "" }) {
			oids = append(oids, t.OID)
		}
	}
	if oids == nil {
		return nil, nil
	}
	return readDependencies(ctx, conn, generationInputsQuery, oids)
}

func readDependencies(ctx context.Context, conn *pgx.Conn, query string, args ...any) (map[uint32][]dependency, error) {
	found, err := pg.Collect[dependency](ctx, conn, query, args...)
	if err != nil {
		return nil, fmt.Errorf("read which columns depend on others: %w", err)
	}
	byTable := map[uint32][]dependency{}
	for _, d := range found {
		byTable[d.Table] = append(byTable[d.Table], d)
	}
	return byTable, nil
}

// warnOfResemblingColumns logs the columns that are excluded or hashed for their resemblance, unless the
// last description of the table, which may be nil, had them so too.
func (s *Source) warnOfResemblingColumns(ctx context.Context, was, now *table) {
	for _, a := range now.all {
		if c, resembles := now.resembling[a.Num]; resembles && now.carries(a) && (was == nil || was.excluded[a.Num] == "") {
			tablestate.WarnOfResemblingColumn(ctx, s.log, now.String()+"."+a.Name, c.explain(excludedKind))
		}
	}
	for _, a := range now.all {
		if c, hashed := now.hashed[a.Num]; hashed && !c.direct() && (was == nil || !was.hashes(a.Num)) {
			name := now.String() + "." + a.Name
			s.log.WarnContext(ctx, "the column may hold the values of a hashed column, and is hashed too", "column", name,
				"because", c.explain(hashedKind), "fix", "to mirror it in the clear, give --allow-columns "+name)
		}
	}
}

// excludedKey says why a table cannot be mirrored, if a column of its key is excluded for its resemblance.
func (t *table) excludedKey() error {
	for _, num := range t.KeyAttnums {
		if c, resembles := t.resembling[num]; resembles {
			return check.Errorf("the key column %s of table %s is excluded, because %s", c.Name, t, c.explain(excludedKind)).
				WithFix("mirror it with --allow-columns %s.%s, or leave the table out", t, c.Name)
		}
	}
	return nil
}

// unmatchedAllowances returns an error for each name in AllowColumns that means no column of a selected table.
func (s *Source) unmatchedAllowances(catalog *catalogSnapshot) (problems []error) {
	matched := map[string]bool{}
	for _, t := range catalog.order {
		for _, name := range s.cfg.AllowColumns {
			matched[name] = matched[name] || len(matchColumnNames(catalog.relations.byOID[t.OID], t.columnNames(), []string{name})) > 0
		}
		for _, a := range t.all { // An allowed column may have been renamed.
			matched[s.exclusions.column(t.OID, a.Num).AllowedBy] = true
			matched[s.hashed.column(t.OID, a.Num).AllowedBy] = true
		}
	}
	for _, name := range s.cfg.AllowColumns {
		if !matched[name] {
			problems = append(problems, check.Errorf("no mirrored table has the allowed column %s", name).
				WithFix("name each as schema.table.column"))
		}
	}
	return problems
}
