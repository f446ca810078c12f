package mysql

import (
	"fmt"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source/internal/tablestate"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
	"github.com/tailrace-cdc/tailrace/source/mysql/value"
)

// adoptDefinition takes a definition from the server, whose columns keep the IDs that their names had. It returns an
// error if the table cannot be mirrored.
func (t *tableState) adoptDefinition(d definition) error {
	next := d.Clone()
	t.findExcluded(next)
	for i, c := range next.Columns {
		was := slices.IndexFunc(t.Current.Columns, func(old envelope.Column) bool { return old.Name == c.Name })
		if e := t.exclusionOf(c.Name); e != nil && e.ID != 0 {
			next.Columns[i].ID = e.ID
		} else if was >= 0 && !t.excludesID(t.Current.Columns[was].ID) {
			next.Columns[i].ID = t.Current.Columns[was].ID
		} else if id := t.unreadID(c.Name); id != 0 {
			next.Columns[i].ID = id
		} else {
			t.meta.LastID++
			next.Columns[i].ID = t.meta.LastID
		}
	}
	next.LastID, t.meta.CascadeParents = t.meta.LastID, d.keysFor(next)
	t.setDefinition(next)
	return t.validate()
}

// unreadID returns the ID that the definition has for a column of a table whose entry has no columns yet, or 0.
func (t *tableState) unreadID(column string) int {
	if d := t.meta.Definition; d != nil && t.Current.Columns == nil {
		if i := d.Find(column); i >= 0 && !t.excludesID(d.Columns[i].ID) {
			return d.Columns[i].ID
		}
	}
	return 0
}

// setDefinition stores a definition, which may be nil, and applies the exclusions to it. The columns must already have
// the IDs that they had in the last definition, if that is known.
func (t *tableState) setDefinition(next *ddl.Table) {
	t.meta.Definition, t.mapper = next, nil
	if next != nil {
		t.meta.LastID = max(t.meta.LastID, next.LastID)
		t.exclude(next.Columns)
		return
	}
	var mirrored []ddl.Column
	for _, c := range t.Current.Columns {
		mirrored = append(mirrored, ddl.Column{ID: c.ID, Name: c.Name})
	}
	t.exclude(mirrored)
}

// mirrored returns the indexes of the definition's columns that are not excluded, in the order of their IDs.
func (t *tableState) mirrored() (indexes []int) {
	columns := t.meta.Definition.Columns
	for i, c := range columns {
		if !t.omits(c.Name) {
			indexes = append(indexes, i)
		}
	}
	slices.SortFunc(indexes, func(a, b int) int { return columns[a].ID - columns[b].ID })
	return indexes
}

// validate returns an error if a table with this definition cannot be mirrored.
func (t *tableState) validate() error {
	if err := t.missingExclusion(); err != nil {
		return err
	}
	d, mirrored := t.meta.Definition, t.mirrored()
	for _, name := range d.Key {
		if e := t.exclusionOf(name); e != nil && t.omitsUnasked(name) {
			return check.Errorf("the key column %s of table %s may hold the values of the excluded column %s", name, t.Current, e.Given).
				WithFix("mirror it with --allow-columns %s.%s, or exclude the table", t.Current, name)
		}
	}
	switch {
	case d.Versioned:
		return check.Errorf("table %s has system versioning, whose binlog shows history as rows", t.Current).WithFix("exclude the table")
	case d.Engine != "innodb":
		return check.Errorf("table %s has the engine %s, which gives no consistent snapshot", t.Current, d.Engine).
			WithFix("run ALTER TABLE %s ENGINE=InnoDB, or exclude it", t.Key().SQL())
	case mirrored == nil || slices.ContainsFunc(d.Key, func(name string) bool { return !slices.Contains(mirrored, d.Find(name)) }):
		return check.Errorf("table %s would lose a column of its key, or its last one", t.Current).
			WithFix("exclude another column, or the table")
	}
	for _, i := range mirrored {
		if err := value.CheckLabels(&d.Columns[i]); err != nil {
			return fmt.Errorf("table %s: %w", t.Current, err)
		}
	}
	return nil
}

// columnsAndKey returns the columns and the key that the definition gives, with their hints.
func (t *tableState) columnsAndKey() (columns []envelope.Column, key []int) {
	d := t.meta.Definition
	if d == nil {
		return nil, nil
	}
	mirrored := t.mirrored()
	for _, i := range mirrored {
		c := d.Columns[i]
		if c.Type == "json" && t.source.server.MariaDB { // MariaDB's catalog calls the type longtext.
			c.Type = "longtext"
		}
		columns = append(columns, t.asDelivered(value.Describe(&c)))
	}
	for _, name := range d.Key {
		key = append(key, slices.Index(mirrored, d.Find(name)))
	}
	return columns, key
}

// definesColumnsOf reports whether the definition gives rows as a lineage has them.
func (t *tableState) definesColumnsOf(lineage *envelope.Table) bool {
	if t.meta.Definition == nil || t.validate() != nil {
		return false
	}
	columns, key := t.columnsAndKey()
	return haveSameColumns(&envelope.Table{Columns: columns, Key: key}, lineage)
}

func haveSameColumns(a, b *envelope.Table) bool {
	return slices.Equal(a.Key, b.Key) && slices.EqualFunc(a.Columns, b.Columns, func(x, y envelope.Column) bool {
		return x.ID == y.ID && x.Name == y.Name && x.Type == y.Type
	})
}

// applyColumns gives the current entry the definition's columns, or says why only a re-snapshot can. Columns with an ID
// above known are new to the table.
func (t *tableState) applyColumns(known int) (reason string) {
	if err := t.validate(); err != nil {
		return err.Error()
	}
	columns, key := t.columnsAndKey()
	ids := func(columns []envelope.Column, key []int) (ids []int) {
		for _, i := range key {
			ids = append(ids, columns[i].ID)
		}
		return ids
	}
	if !slices.Equal(ids(columns, key), ids(t.Current.Columns, t.Current.Key)) {
		return "its key has changed"
	}
	for n, i := range t.mirrored() {
		c := &columns[n]
		c.Hints = envelope.Hints{}
		switch was := slices.IndexFunc(t.Current.Columns, func(old envelope.Column) bool { return old.ID == c.ID }); {
		case was >= 0 && (t.Current.Columns[was].Type != c.Type || (t.source.cfg.WholeRows && t.Current.Columns[was].Name != c.Name)):
			return "column " + c.Name + " has changed"
		case was >= 0:
			c.Fill = t.Current.Columns[was].Fill
		case c.ID <= known:
			return "column " + c.Name + " is no longer excluded"
		default:
			fill, sure := value.MissingValue(&t.meta.Definition.Columns[i])
			c.Fill = t.asDelivered(envelope.Column{Name: c.Name, Fill: fill}).Fill
			if !sure || !t.source.admitsMissingValue(*c) {
				return "the binlog does not show what the new column " + c.Name + " holds"
			}
		}
	}
	t.Revise(func(e *envelope.Table) { e.Columns, e.Key = columns, key })
	return ""
}

func (s *Source) admitsMissingValue(c envelope.Column) bool {
	if c.Fill == nil {
		return true
	}
	return len(*c.Fill) <= tablestate.MaxMissingValueBytes && tablestate.AdmitsMissingValue(s.cfg, c, []byte(*c.Fill))
}
