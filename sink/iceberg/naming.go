package iceberg

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/rename"
)

var (
	notInName  = regexp.MustCompile(`[^a-z0-9_]`)
	formSuffix = regexp.MustCompile(`(?i)\$(live|view|dynamic)$`)
)

// sanitize returns a name that every catalog accepts.
func sanitize(name string) string { return notInName.ReplaceAllString(strings.ToLower(name), "_") }

// wantedName returns the name that the rules give a source table. A shard keeps its own name, and readers combine it
// with the others.
func wantedName(rules rename.Rules, schema, table string) Name {
	if to := rules.Apply(schema, table); to.Shard == "" {
		return Name{to.Schema, to.Name}
	}
	return Name{schema, table}
}

// wanted returns the name from which the changelog's names were made.
func (c *Changelog) wanted() Name { return cmp.Or(c.Renamed, Name{c.Schema, c.Table}) }

// StateSchema returns the schema in which readers show the current state.
func (c *Changelog) StateSchema() string { return c.wanted().Namespace }

func (c *Changelog) stateName() Name { return Name{c.StateSchema(), c.StateName} }

// usualName returns the name of the changelog of a table that goes by a name, unless another changelog has that.
func usualName(table Name) Name {
	return Name{sanitize(table.Namespace), sanitize(table.Table) + "_changes"}
}

func (c *Changelog) hasUsualNames() bool {
	return c.Name == usualName(c.wanted()) && c.StateName == c.wanted().Table
}

func (n Name) equalFold(other Name) bool {
	return strings.EqualFold(n.Namespace, other.Namespace) && strings.EqualFold(n.Table, other.Table)
}

// occupies reports whether readers show the changelog, or its current state, under a name.
func (c *Changelog) occupies(name Name) bool {
	return name.equalFold(c.stateName()) || name.equalFold(c.Name)
}

func findChangelog(changelogs []*Changelog, t *envelope.Table) *Changelog {
	if i := slices.IndexFunc(changelogs, func(c *Changelog) bool { return c.Schema == t.Schema && c.Table == t.Name }); i >= 0 {
		return changelogs[i]
	}
	return nil
}

// newChangelogs returns changelogs for the tables that have none. Tables whose names need no sanitizing get their names
// first.
func newChangelogs(rules rename.Rules, tables []*envelope.Table, others []*Changelog) []*Changelog {
	all := slices.Clip(others)
	for _, isPlain := range []bool{true, false} {
		for _, t := range tables {
			name := wantedName(rules, t.Schema, t.Name)
			if isPlain == (name == Name{sanitize(name.Namespace), sanitize(name.Table)}) && findChangelog(all, t) == nil {
				all = append(all, newChangelog(rules, t, all))
			}
		}
	}
	return all[len(others):]
}

// newChangelog returns a table's changelog, with names that differ from those of the others in more than case.
func newChangelog(rules rename.Rules, t *envelope.Table, others []*Changelog) *Changelog {
	wanted := wantedName(rules, t.Schema, t.Name)
	c := &Changelog{Schema: t.Schema, Table: t.Name, StateName: wanted.Table, LastField: len(headerFields), Name: usualName(wanted)}
	if wanted != c.wanted() {
		c.Renamed = wanted
	}
	c.combine(rules)
	isTaken := func(name Name) bool {
		return slices.ContainsFunc(others, func(o *Changelog) bool { return o.occupies(name) || name.equalFold(o.Combined) })
	}
	for n := 2; isTaken(c.Name); n++ {
		c.Name.Table = usualName(wanted).Table + "_" + strconv.Itoa(n)
	}
	for n := 2; formSuffix.MatchString(c.StateName) || isTaken(c.stateName()); n++ {
		c.StateName = wanted.Table + "$" + strconv.Itoa(n)
	}
	return c
}

// emptied returns a changelog with the same names and no fields.
func (c *Changelog) emptied() Changelog {
	return Changelog{
		Name: c.Name, Schema: c.Schema, Table: c.Table, StateName: c.StateName, Renamed: c.Renamed, Combined: c.Combined, Shard: c.Shard,
		LastField: len(headerFields),
	}
}
