package iceberg

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
)

var (
	notInName  = regexp.MustCompile(`[^a-z0-9_]`)
	formSuffix = regexp.MustCompile(`(?i)\$(live|view|dynamic)$`)
)

// sanitize returns a name that every catalog accepts.
func sanitize(name string) string { return notInName.ReplaceAllString(strings.ToLower(name), "_") }

func defaultName(t *envelope.Table) Name {
	return Name{sanitize(t.Schema), sanitize(t.Name) + "_changes"}
}

func findChangelog(changelogs []*Changelog, t *envelope.Table) *Changelog {
	if i := slices.IndexFunc(changelogs, func(c *Changelog) bool { return c.Schema == t.Schema && c.Table == t.Name }); i >= 0 {
		return changelogs[i]
	}
	return nil
}

// newChangelogs returns changelogs for the tables that have none. Tables whose names need no sanitizing get their names
// first.
func newChangelogs(tables []*envelope.Table, others []*Changelog) []*Changelog {
	all := slices.Clip(others)
	for _, isPlain := range []bool{true, false} {
		for _, t := range tables {
			if isPlain == (sanitize(t.Schema) == t.Schema && sanitize(t.Name) == t.Name) && findChangelog(all, t) == nil {
				all = append(all, newChangelog(t, all))
			}
		}
	}
	return all[len(others):]
}

// newChangelog returns a table's changelog, with names that differ from those of the others in more than case.
func newChangelog(t *envelope.Table, others []*Changelog) *Changelog {
	c := &Changelog{Schema: t.Schema, Table: t.Name, StateName: t.Name, LastField: len(headerFields), Name: defaultName(t)}
	for n := 2; slices.ContainsFunc(others, func(o *Changelog) bool {
		return o.Name == c.Name || strings.EqualFold(o.Schema+"."+o.StateName, c.Name.String())
	}); n++ {
		c.Name.Table = defaultName(t).Table + "_" + strconv.Itoa(n)
	}
	for n := 2; formSuffix.MatchString(c.StateName) || slices.ContainsFunc(others, func(o *Changelog) bool {
		return strings.EqualFold(o.Schema, c.Schema) && (strings.EqualFold(o.StateName, c.StateName) || strings.EqualFold(o.Name.Table, c.StateName))
	}); n++ {
		c.StateName = t.Name + "$" + strconv.Itoa(n)
	}
	return c
}
