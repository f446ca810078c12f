package warehouse

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/mirror/pattern"
)

// In both warehouses the names that Tailrace uses ignore case, so two names in the source may collide in the target.
// The first to arrive keeps the name. The other permanently gets a $ and its ID as a suffix.

// A foldedName is a schema and a name, both in upper case.
type foldedName [2]string

func foldName(schema, name string) foldedName {
	return foldedName{strings.ToUpper(schema), strings.ToUpper(name)}
}

var suffixes = [...]string{"", liveSuffix, changesSuffix, rawChangesSuffix, historySuffix}

var systemSchemas = []string{"INFORMATION_SCHEMA", "PG_CATALOG"}

// foreignNames returns the names of the tables and views that the mirror did not create.
func (f Inventory) foreignNames() map[foldedName]bool {
	foreign := map[foldedName]bool{}
	for name := range f.existing {
		foreign[name] = true
	}
	for _, t := range f.tables {
		for _, suffix := range suffixes {
			delete(foreign, foldName(t.Schema, t.Name+suffix))
		}
	}
	return foreign
}

// plainFirst sorts an ordinary name before a name that needs quotes.
func plainFirst(a, b string) int {
	odd := func(name string) int {
		if strings.Contains(name, "$") || name != strings.ToLower(name) {
			return 1
		}
		return 0
	}
	return cmp.Compare(odd(a), odd(b))
}

// Naming records how a Table came by its name.
type Naming struct{}

// targetName returns the name that a source table is to have in the target, unless that name is taken.
func (p Plan) targetName(schema, name string) (targetSchema, targetName string) { return schema, name }

// adopts reports whether a source table may take over a table that another tool has filled.
func (p Plan) adopts(schema, name string) bool {
	return slices.ContainsFunc(p.Shape.Adopt, func(given string) bool { return pattern.Match(given, schema, name) })
}

// nameTables names each table that needs a name. A table that is no longer mirrored gives up its name to a table that
// is mirrored.
func (p Plan) nameTables(mirrored []*Table, found Inventory) {
	taken := found.foreignNames()
	reserve := func(t *Table) {
		for _, suffix := range suffixes {
			taken[foldName(t.Schema, t.Name+suffix)] = true
		}
	}
	makeUnique := func(t *Table) {
		for tempNamePattern.MatchString(t.Name) ||
			slices.ContainsFunc(suffixes[:], func(suffix string) bool { return taken[foldName(t.Schema, t.Name+suffix)] }) {
			t.Name += "$" + t.SourceID
		}
		reserve(t)
	}
	var unnamed, stale, retiring []*Table
	for _, t := range mirrored {
		switch {
		case !t.created() || t.dropped():
		case t.Status == left:
			stale = append(stale, t)
		case t.Name == "" && t.Status == retired:
			retiring = append(retiring, t)
		case t.Name == "":
			unnamed = append(unnamed, t)
		default:
			reserve(t)
		}
	}
	slices.SortStableFunc(unnamed, func(a, b *Table) int { return plainFirst(a.source(), b.source()) })
	for _, t := range unnamed {
		t.Schema, t.Name = p.targetName(t.SourceSchema, t.SourceName)
		if slices.Contains(systemSchemas, strings.ToUpper(t.Schema)) {
			t.Schema += "$"
		}
		makeUnique(t)
	}
	for _, t := range stale {
		makeUnique(t)
	}
	for _, t := range retiring {
		t.Name = t.retiredName()
		makeUnique(t)
	}
}

// nameColumns names the columns that have no name.
func (p Plan) nameColumns(t *Table) {
	order := make([]*Column, len(t.Columns))
	for i := range t.Columns {
		order[i] = &t.Columns[i]
	}
	slices.SortStableFunc(order, func(a, b *Column) int { return plainFirst(a.Source, b.Source) })
	name := func(field func(*Column) *string, wanted func(*Column) string, taken map[string]bool) {
		for _, c := range order {
			taken[strings.ToUpper(*field(c))] = true
		}
		for _, c := range order {
			if *field(c) == "" {
				*field(c) = p.freeName(wanted(c), c.ID, taken)
			}
		}
	}
	name(func(c *Column) *string { return &c.Name }, func(c *Column) string { return c.Source }, map[string]bool{})

	inChanges := map[string]bool{}
	for _, c := range changeFields {
		inChanges[strings.ToUpper(c.Name)] = true
	}
	name(func(c *Column) *string { return &c.InChanges }, func(c *Column) string { return c.Name }, inChanges)
	for i, c := range t.Retired {
		t.Retired[i].InChanges = p.freeName(c.InChanges, c.Tag, inChanges)
	}
}

func (p Plan) freeName(name string, id int, taken map[string]bool) string {
	for taken[strings.ToUpper(name)] || p.Reserved(name) || tempNamePattern.MatchString(name) {
		name += "$" + strconv.Itoa(id)
	}
	taken[strings.ToUpper(name)] = true
	return name
}
