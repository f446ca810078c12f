package iceberg

import (
	"context"
	"errors"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/exclusion"
)

// ApplyConfig commits a checkpoint, right after Resume, if the Config excludes a column that a changelog still has, or
// combines other shards, since the tables may never change again. If a snapshot is due, its checkpoint does that instead.
func (s *Sink) ApplyConfig(ctx context.Context) error {
	awaitsSnapshot := s.state.Checkpoint == 0 || s.cfg.Recopy
	for _, c := range s.state.Changelogs {
		if c.combine(s.cfg.Renames) && !awaitsSnapshot {
			s.touch(c)
		}
	}
	if awaitsSnapshot {
		return nil
	}
	s.dropExcluded(s.state.Tables)
	if len(s.added) == 0 {
		return nil
	}
	return s.Cut(ctx, envelope.Checkpoint{Position: positionOf(s.log.version), Tables: s.state.Tables})
}

// dropExcluded removes from each changelog, as part of the open checkpoint, the fields of excluded columns and the
// clear fields of hashed ones. Redact erases their values afterwards.
func (s *Sink) dropExcluded(tables []*envelope.Table) {
	rules := exclusion.New(s.cfg.ExcludeColumns, tables).WithHashed(s.cfg.HashColumns)
	if rules.Empty() {
		return
	}
	for _, c := range s.state.Changelogs {
		if !c.exclude(rules) {
			continue
		}
		s.touch(c)
		for _, g := range s.lineages {
			g.needsRedaction = g.needsRedaction || (g.changelog == c && g.pending != nil)
		}
	}
}

// exclude moves the fields that the rules exclude to Erased, and reports whether there were any.
func (c *Changelog) exclude(rules *exclusion.Rules) bool {
	isExcluded := func(f Field) bool { return rules.Excludes(c.columnOf(f)) }
	var erased []Field
	if slices.ContainsFunc(c.Fields, isExcluded) {
		for _, f := range c.Fields {
			// A field whose column the source never identified may be the excluded column, under a name that it had
			// briefly.
			if isExcluded(f) || (f.Obsolete && f.Column == 0) {
				erased = append(erased, f)
			}
		}
	}
	for _, f := range c.Removed {
		// The table of a removed field is not known, and may have been renamed since. So it may be the table of any
		// other field.
		asSibling := func(sibling Field) bool { return isExcluded(Field{Owner: sibling.Owner, Source: f.Source}) }
		// A field without a name may belong to any column.
		if isExcluded(f) || slices.ContainsFunc(c.Fields, asSibling) || (f.Source == "" && c.isCovered(rules)) {
			erased = append(erased, f)
		}
	}
	if erased == nil {
		return false
	}
	c.Erased, c.Redactions = slices.Concat(c.Erased, erased), c.Redactions+1
	c.forgetErasedDefaults()
	gone := func(f Field) bool { return c.isErased(f.ID) }
	c.Fields, c.Removed = slices.DeleteFunc(c.Fields, gone), slices.DeleteFunc(slices.Clone(c.Removed), gone)
	if c.Columns, c.Key = c.withoutErased(c.Columns, c.Key); c.Columns == nil {
		c.Owner, c.Lineage = "", ""
	}
	c.Dropped = slices.Clone(c.Dropped)
	for i := range c.Dropped {
		d := &c.Dropped[i]
		d.Columns, d.Key = c.withoutErased(d.Columns, d.Key)
	}
	return true
}

// forgetErasedDefaults removes the one value that a Field itself holds.
func (c *Changelog) forgetErasedDefaults() {
	for i := range c.Erased {
		c.Erased[i].InitialDefault = InitialDefault{}
	}
}

// checkShared reports each field that holds values to erase together with those of another table's column. Erasing such
// a field would destroy the history of a column that the user has not named.
func (s *Sink) checkShared() (err error) {
	search := func(t *envelope.Table, id int, name string, onlyClear bool) {
		for _, c := range s.state.Changelogs {
			if at := slices.IndexFunc(c.Fields, func(f Field) bool { return f.Former[t.ID] == id && (!onlyClear || !c.isHashed(f.ID)) }); at >= 0 {
				err = errors.Join(err, c.errShared(c.Fields[at], t.String()+"."+name))
			}
		}
	}
	for _, t := range s.state.Tables {
		for _, e := range t.Excluded {
			if !e.Resembles {
				search(t, e.ID, e.Name, false)
			}
		}
		for _, column := range t.Columns {
			if column.Type.IsHashed() {
				search(t, column.ID, column.Name, true)
			}
		}
	}
	return err
}

func (c *Changelog) errShared(f Field, column string) error {
	return check.Errorf("%s has values of the excluded or hashed column %s from before that table was renamed, "+
		"in a field that a later table has taken over", c.Name, column).
		WithFix("to erase the field, add %s.%s.%s to --exclude-columns, "+
			"and take it out again afterwards with mirror alter --reset exclude.columns", c.Schema, c.Table, f.Source)
}

func (c *Changelog) columnOf(f Field) exclusion.Column {
	column := exclusion.Column{TableID: f.Owner, ID: f.Column, Schema: c.Schema, Table: c.Table, Name: f.Source, Hashed: c.isHashed(f.ID)}
	if f.isFromEarlierSource() {
		column.ID = 0
	}
	return column
}

func (c *Changelog) isCovered(rules *exclusion.Rules) bool {
	return slices.ContainsFunc(c.Fields, func(f Field) bool { return rules.CoversTable(c.columnOf(f)) })
}

func (c *Changelog) isErased(id int) bool {
	return slices.ContainsFunc(c.Erased, func(f Field) bool { return f.ID == id })
}

// withoutErased returns the fields that a table has left, or nil if its rows can no longer be told apart.
func (c *Changelog) withoutErased(columns, key []int) (leftColumns, leftKey []int) {
	leftColumns = slices.DeleteFunc(slices.Clone(columns), c.isErased)
	if len(leftColumns) == 0 || slices.ContainsFunc(key, c.isErased) {
		return nil, nil
	}
	return leftColumns, key
}

// Stores reports whether a name from --exclude-columns matches a field that the changelog has, or had until it was
// excluded.
func (c *Changelog) Stores(name string) bool {
	return slices.ContainsFunc(slices.Concat(c.Fields, c.Removed, c.Erased), func(f Field) bool {
		return f.Source != "" && c.columnOf(f).IsNamed(name)
	})
}
