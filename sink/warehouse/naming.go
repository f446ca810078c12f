package warehouse

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// Both warehouses ignore case by the time names reach them, so the source may
// have two names where there is room for one. The first comer keeps it, and
// the other gets a $ and its id for good.

// A place is a schema and a name, folded.
type place [2]string

func fold(schema, name string) place { return place{strings.ToUpper(schema), strings.ToUpper(name)} }

var suffixes = [...]string{"", liveSuffix, changesSuffix, rawChangesSuffix}

var systemSchemas = []string{"INFORMATION_SCHEMA", "PG_CATALOG"}

// foreign returns the names that are taken by what the mirror did not make.
func (f Found) foreign() map[place]bool {
	foreign := map[place]bool{}
	for name := range f.existing {
		foreign[name] = true
	}
	for _, t := range f.targets {
		for _, suffix := range suffixes {
			delete(foreign, fold(t.Schema, t.Name+suffix))
		}
	}
	return foreign
}

// plainFirst puts an ordinary name before one that needs quotes.
func plainFirst(a, b string) int {
	odd := func(name string) int {
		if strings.Contains(name, "$") || name != strings.ToLower(name) {
			return 1
		}
		return 0
	}
	return cmp.Compare(odd(a), odd(b))
}

// nameTables names the targets that have a table and no name for it. One that
// is no longer mirrored gives its name up to one that is.
func nameTables(targets []*Table, taken map[place]bool) {
	take := func(t *Table) {
		for _, suffix := range suffixes {
			taken[fold(t.Schema, t.Name+suffix)] = true
		}
	}
	settle := func(t *Table) {
		for passing.MatchString(t.Name) || slices.ContainsFunc(suffixes[:], func(suffix string) bool { return taken[fold(t.Schema, t.Name+suffix)] }) {
			t.Name += "$" + t.SourceID
		}
		take(t)
	}
	var unnamed, stale, retiring []*Table
	for _, t := range targets {
		switch {
		case !t.made() || t.dropped():
		case t.Status == left:
			stale = append(stale, t)
		case t.Name == "" && t.Status == retired:
			retiring = append(retiring, t)
		case t.Name == "":
			unnamed = append(unnamed, t)
		default:
			take(t)
		}
	}
	slices.SortStableFunc(unnamed, func(a, b *Table) int { return plainFirst(a.source(), b.source()) })
	for _, t := range unnamed {
		t.Schema, t.Name = t.SourceSchema, t.SourceName
		if slices.Contains(systemSchemas, strings.ToUpper(t.Schema)) {
			t.Schema += "$"
		}
		settle(t)
	}
	for _, t := range stale {
		settle(t)
	}
	for _, t := range retiring {
		t.Name = t.retiredName()
		settle(t)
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
	for taken[strings.ToUpper(name)] || p.Reserved(name) || passing.MatchString(name) {
		name += "$" + strconv.Itoa(id)
	}
	taken[strings.ToUpper(name)] = true
	return name
}
