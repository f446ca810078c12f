package debezium

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"
)

// hidingLevel is how much of a column the properties hide. A greater level hides more.
type hidingLevel int

const (
	shown hidingLevel = iota
	truncated
	masked
	// unlisted is for a column that column.include.list lacks. That says nothing about other tables' columns.
	unlisted
	excluded
)

// hidingLevel returns the level that the properties give to a schema.table.column.
func (s *Settings) hidingLevel(m *Matcher, name string) (most hidingLevel) {
	switch {
	case name == "":
		return shown
	case m.Any(s.columns.Exclude, name):
		return excluded
	case !m.Admits(s.columns, name):
		return unlisted
	}
	for _, rule := range s.columnRules {
		if rule.hides && m.Any(rule.patterns, name) {
			return masked
		} else if rule.truncates && m.Any(rule.patterns, name) {
			most = truncated
		}
	}
	return most
}

// tracker holds the state of one call of Track.
type tracker struct {
	*HiddenColumns
	Matcher
	// originals has the hidden columns by each of their names in lower case. It is built on first use.
	originals map[string][]original
	// levels caches hidingLevel, since thousands of tables may share a hidden column's name, and each is compared with
	// all.
	levels map[string]hidingLevel
}

type original struct {
	table TableName
	Hiding
}

func (t *tracker) hidingLevel(name string) hidingLevel {
	level, known := t.levels[name]
	if !known {
		if t.levels == nil {
			t.levels = map[string]hidingLevel{}
		}
		level = t.settings.hidingLevel(&t.Matcher, name)
		t.levels[name] = level
	}
	return level
}

// raise gives a column a Hiding, if that hides more than the column's present one.
func (t *tracker) raise(c *TrackedColumn, to Hiding) {
	if c != nil && t.hidingLevel(to.As) > t.hidingLevel(c.As) {
		c.Hiding = to
	}
}

// imply is raise for a column that, as the catalog shows, has another column's values.
func (t *tracker) imply(c *TrackedColumn, to Hiding) {
	t.raise(c, to)
	c.Implied = c.Implied || (c.hidden() && t.hidingLevel(to.As) == t.hidingLevel(c.As))
}

// propagates reports whether a Hiding also applies to the same data in another table.
func (t *tracker) propagates(h Hiding) bool {
	level := t.hidingLevel(h.As)
	return level != shown && level != unlisted
}

// update follows renames and applies the properties. It returns the columns that may be copies of hidden ones.
func (t *tracker) update(table SourceTable) (fresh []SourceColumn) {
	tracked := t.edit(table.ID)
	if tracked == nil {
		tracked = &trackedTable{Later: t.started && !t.settings.IsNamed(table.TableName), Pending: t.started}
		for _, id := range table.Ancestors { // A new partition is only a part of its table.
			if ancestor := t.state.Tables[id]; ancestor != nil && !ancestor.Later {
				tracked.Later = false
			}
		}
		t.state.Tables[table.ID], t.encoded = tracked, ""
	}
	formerName, altered := tracked.TableName, false
	// A table that takes its name back is no longer replaced.
	tracked.Replaced = tracked.Replaced && (formerName == table.TableName ||
		!slices.ContainsFunc(tracked.Columns, func(c TrackedColumn) bool { return c.isOf(table.TableName) }))
	tracked.TableName = table.TableName
	if tracked.Later || t.settings.columns.Include != nil {
		sum := table.checksum()
		altered, tracked.Checksum = sum != tracked.Checksum, sum
	}
	for _, column := range table.Columns {
		c := tracked.find(column.ID, column.Name)
		if tracked.Pending || (tracked.Later && altered && (c == nil || (column.Name != c.Name && column.Name != c.Was))) {
			fresh = append(fresh, column)
		}
		mayBeOmitted := c == nil && tracked.OmitsUnlisted && altered
		if c == nil {
			tracked.Columns = append(tracked.Columns, TrackedColumn{Name: column.Name})
			c = &tracked.Columns[len(tracked.Columns)-1]
		}
		if c.Name != column.Name {
			c.Name, c.Was = column.Name, c.Name
		}
		if column.ID != 0 {
			c.ID = column.ID
		}
		c.Implied = false
		if t.hidingLevel(c.As) == shown {
			c.Hiding = Hiding{}
		}
		for _, old := range tracked.Columns { // A column that takes the name of a dropped one takes its place.
			if old.Name == c.Name && old.hidden() && !slices.ContainsFunc(table.Columns, func(c SourceColumn) bool { return c.ID == old.ID }) {
				t.raise(c, old.Hiding)
			}
		}
		own := Hiding{As: table.String() + "." + column.finalName(), InKey: column.InKey, NotText: !column.Character}
		if tracked.Later && t.hidingLevel(own.As) == unlisted {
			// Otherwise any new table would stop a connector that has column.include.list.
			own.InKey = false
		}
		t.raise(c, own)
		if mayBeOmitted {
			t.raise(c, Hiding{As: formerName.String() + ".(an unlisted column)"})
		}
	}
	tracked.Pending, tracked.OmitsUnlisted = tracked.Pending && table.Ahead, false
	return fresh
}

func (t SourceTable) checksum() uint32 {
	text := []byte(t.String())
	for _, c := range t.Columns {
		text = fmt.Appendf(text, " %d %s", c.ID, c.Name)
	}
	return crc32.ChecksumIEEE(text)
}

// finalName returns the name that the column has once a migration is complete.
func (c SourceColumn) finalName() string { return cmp.Or(c.CopyOf, c.Name) }

// inherit hides in a partition or a child what its ancestors hide.
func (t *tracker) inherit(table SourceTable) {
	for _, id := range table.Ancestors {
		for _, from := range t.Columns(id) {
			i := slices.IndexFunc(table.Columns, func(c SourceColumn) bool { return c.Name == from.Name })
			if i >= 0 && !from.ByChild && t.propagates(from.Hiding) {
				from.InKey = table.Columns[i].InKey
				t.imply(t.state.Tables[table.ID].find(table.Columns[i].ID, from.Name), from.Hiding)
			}
		}
	}
}

// hideInAncestors hides a child's columns in its ancestors, whose snapshots have the child's rows.
func (t *tracker) hideInAncestors(table SourceTable) {
	for _, id := range table.Ancestors {
		for _, from := range t.Columns(table.ID) {
			if t.propagates(from.Hiding) {
				from.ByChild = true
				t.raise(t.edit(id).find(0, from.Name), from.Hiding)
			}
		}
	}
}

// hideDerived hides the columns whose values come from a hidden one: a migration's
// temporary copy of it, a column that is generated from it, and one that holds its table's rows.
func (t *tracker) hideDerived(table SourceTable) {
	tracked := t.state.Tables[table.ID]
	for _, column := range table.Columns {
		if column.CopyOf == "" && column.Inputs == nil && column.Holds == nil {
			continue
		}
		c := tracked.find(column.ID, column.Name)
		for _, from := range tracked.Columns {
			if from.Name == column.CopyOf {
				t.raise(c, Hiding{As: from.As, Derived: from.Derived, NotText: from.NotText})
			}
		}
		derive := func(from Hiding) {
			if t.propagates(from) {
				t.imply(c, Hiding{As: from.As, Derived: true, InKey: column.InKey && !tracked.Later})
			}
		}
		for _, i := range column.Inputs {
			derive(tracked.find(table.Columns[i].ID, table.Columns[i].Name).Hiding)
		}
		for _, held := range column.Holds {
			for _, from := range t.Columns(held) {
				derive(from.Hiding)
				c.Derived = c.Derived || t.propagates(from.Hiding) // A property of its own may not reach inside the rows.
			}
		}
	}
}

// hideCopies hides each new column that has the name of a hidden one. A table that the user has named is only compared
// with the tables that had its name before.
func (t *tracker) hideCopies(table SourceTable, fresh []SourceColumn) {
	tracked := t.state.Tables[table.ID]
	for _, column := range fresh {
		c := tracked.find(column.ID, column.Name)
		for _, o := range t.originalsNamed(column.finalName()) {
			if tracked.Later || o.table == table.TableName || o.isOf(table.TableName) {
				t.raise(c, Hiding{As: o.As, Derived: o.Derived, NotText: o.NotText})
			}
		}
	}
}

// hideSuccessors handles a new table that has the name of a table with a hidden column, and lacks that column. A tool
// such as pg-osc may have renamed the column, so each column that the old table did not have is hidden in the same way.
func (t *tracker) hideSuccessors(table SourceTable) {
	tracked, oldNames := t.state.Tables[table.ID], map[string]bool{}
	var missing TrackedColumn
	for _, id := range slices.Sorted(maps.Keys(t.state.Tables)) {
		old := t.state.Tables[id]
		if old == tracked || old.Replaced {
			continue
		}
		for _, c := range old.Columns {
			own := old.TableName == table.TableName || c.isOf(table.TableName)
			if !own || !t.propagates(c.Hiding) || c.Derived || t.sentAnyway(old.TableName, c) {
				continue
			}
			t.edit(id).Replaced = true
			if slices.ContainsFunc(tracked.Columns, func(now TrackedColumn) bool { return now.As == c.As && !now.Derived }) {
				continue
			}
			t.raise(&missing, Hiding{As: c.As, NotText: c.NotText})
			for _, sibling := range old.Columns {
				oldNames[sibling.Name] = true
			}
		}
	}
	if !slices.ContainsFunc(table.Columns, func(c SourceColumn) bool { return oldNames[c.Name] }) {
		return // The tables have nothing in common.
	}
	for _, column := range table.Columns {
		if !oldNames[column.Name] {
			t.raise(tracked.find(column.ID, column.Name), missing.Hiding)
		}
	}
}

// sentAnyway reports whether the allow list lets a column's values out in spite of the property that matches it.
func (t *tracker) sentAnyway(table TableName, c TrackedColumn) bool {
	return (c.InKey || (c.NotText && t.hidingLevel(c.As) == masked)) && t.Any(t.settings.allowed, table.String()+"."+c.Name)
}

// originalsNamed returns the hidden columns that have or had a name, in any case, and of which a new column may be a
// copy.
func (t *tracker) originalsNamed(name string) []original {
	if t.originals == nil {
		t.originals = map[string][]original{}
		for _, table := range slices.Concat(t.state.Dropped, t.state.sorted()) {
			for _, c := range table.Columns {
				if !t.propagates(c.Hiding) || t.sentAnyway(table.TableName, c) {
					continue
				}
				names := []string{c.Name, c.Was}
				if !c.Derived {
					names = append(names, c.As[strings.LastIndexByte(c.As, '.')+1:])
				}
				for _, name := range names {
					name = strings.ToLower(name)
					t.originals[name] = append(t.originals[name], original{table.TableName, c.Hiding})
				}
			}
		}
	}
	return t.originals[strings.ToLower(name)]
}
