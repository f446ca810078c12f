package iceberg

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
)

var (
	notInName = regexp.MustCompile(`[^a-z0-9_]`)
	companion = regexp.MustCompile(`(?i)\$(live|view|dynamic)$`)
)

// plain returns a name that every catalog takes.
func plain(name string) string { return notInName.ReplaceAllString(strings.ToLower(name), "_") }

func usualName(t *envelope.Table) Name { return Name{plain(t.Schema), plain(t.Name) + "_changes"} }

func named(changelogs []*Changelog, t *envelope.Table) *Changelog {
	if i := slices.IndexFunc(changelogs, func(c *Changelog) bool { return c.Schema == t.Schema && c.Table == t.Name }); i >= 0 {
		return changelogs[i]
	}
	return nil
}

// newChangelogs returns those of the tables that have none. A table whose name is plain chooses first.
func newChangelogs(tables []*envelope.Table, others []*Changelog) []*Changelog {
	all := slices.Clip(others)
	for _, plainly := range []bool{true, false} {
		for _, t := range tables {
			if plainly == (plain(t.Schema) == t.Schema && plain(t.Name) == t.Name) && named(all, t) == nil {
				all = append(all, newChangelog(t, all))
			}
		}
	}
	return all[len(others):]
}

// newChangelog finds names that differ from the others' in more than case.
func newChangelog(t *envelope.Table, others []*Changelog) *Changelog {
	c := &Changelog{Schema: t.Schema, Table: t.Name, State: t.Name, LastField: len(headFields), Name: usualName(t)}
	for n := 2; slices.ContainsFunc(others, func(o *Changelog) bool {
		return o.Name == c.Name || strings.EqualFold(o.Schema+"."+o.State, c.Name.String())
	}); n++ {
		c.Name.Table = usualName(t).Table + "_" + strconv.Itoa(n)
	}
	for n := 2; companion.MatchString(c.State) || slices.ContainsFunc(others, func(o *Changelog) bool {
		return strings.EqualFold(o.Schema, c.Schema) && (strings.EqualFold(o.State, c.State) || strings.EqualFold(o.Name.Table, c.State))
	}); n++ {
		c.State = t.Name + "$" + strconv.Itoa(n)
	}
	return c
}
