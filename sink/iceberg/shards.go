package iceberg

import (
	"slices"

	"github.com/tailrace-cdc/tailrace/internal/mirror/rename"
)

// A Union is a name under which readers show the current states of several changelogs together.
type Union struct {
	Name   Name
	Shards []*Changelog
}

// combine notes the Union to which the rules assign a changelog, and reports whether that is a change.
func (c *Changelog) combine(rules rename.Rules) (changed bool) {
	to, combined := rules.Apply(c.Schema, c.Table), Name{}
	if to.Shard != "" {
		combined = Name{to.Schema, to.Name}
	}
	changed = c.Combined != combined || c.Shard != to.Shard
	c.Combined, c.Shard = combined, to.Shard
	return changed
}

// Unions returns the unions of the changelogs that have a current state. It leaves out one whose name is taken.
func (v *View) Unions() []Union {
	return slices.DeleteFunc(unionsOf(v.Changelogs, func(c *Changelog) bool { return c.Owner != "" }), func(u Union) bool {
		return slices.ContainsFunc(v.Changelogs, func(c *Changelog) bool { return c.occupies(u.Name) })
	})
}

func unionsOf(changelogs []*Changelog, counts func(*Changelog) bool) (unions []Union) {
	for _, c := range changelogs {
		if c.Shard == "" || !counts(c) {
			continue
		}
		at := slices.IndexFunc(unions, func(u Union) bool { return u.Name.equalFold(c.Combined) })
		if at < 0 {
			at, unions = len(unions), append(unions, Union{Name: c.Combined})
		}
		unions[at].Shards = append(unions[at].Shards, c)
	}
	return unions
}
