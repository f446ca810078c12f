package connector

import (
	"bytes"
	"iter"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// shape is all that a table's records depend on.
type shape struct {
	debezium.TableName
	oid     uint32
	columns []pg.Attribute
	key     []string
	// hidings has one for each column, which may depend on the ancestors.
	hidings   []debezium.Hiding
	ancestors []uint32
	// streamed matters since Debezium declares some types differently there.
	streamed bool
}

// table is one version of a captured table.
type table struct {
	*debezium.Table
	shape shape
	// primaryKey is the Key, unless message.key.columns has replaced that.
	primaryKey      []int
	required, enums []int
	reselections    []reselection
	holdsSignals    bool

	// now is what the catalog last said of the table.
	now       relation
	rowFilter string
	// logged is nil for a version that the catalog alone described.
	logged *pg.Relation
	// basis is zero for a version that was widened to admit a change, which no Relation message may keep.
	basis basis
}

func (c *catalog) compile(s shape) (_ *table, err error) {
	t := &table{shape: s, holdsSignals: c.settings.Signals.IsTable(s.TableName)}
	definition := envelope.Table{Database: c.server.Database, Schema: s.Schema, Name: s.Name}
	declarations := make([]debezium.Declaration, len(s.columns))
	for i, a := range s.columns {
		column := a.Column()
		if a.NotNull {
			t.required = append(t.required, i)
		}
		if a.Type.Enum {
			t.enums = append(t.enums, i)
		}
		definition.Columns, declarations[i] = append(definition.Columns, column), declare(a, s.streamed)
		declarations[i].Hiding = s.hidings[i]
	}
	for _, name := range s.key {
		if i := slices.IndexFunc(s.columns, func(a pg.Attribute) bool { return a.Name == name }); i >= 0 {
			t.primaryKey = append(t.primaryKey, i)
		}
	}
	if len(t.primaryKey) < len(s.key) { // part of a key would make different rows one
		t.primaryKey = nil
	}
	definition.Key = t.primaryKey
	if t.Table, err = c.emit.Table(definition, declarations); err != nil {
		return nil, err
	}
	t.reselections, err = planReselections(t, c.settings.Reselect)
	return t, err
}

// admitting returns a version of the table whose schema a change fits. The
// catalog may say NOT NULL of a column that was not yet, and may lack a label
// that has been renamed since.
func (c *catalog) admitting(t *table, change *envelope.Change) (*table, error) {
	s := t.shape
	s.columns = slices.Clone(s.columns)
	for _, i := range t.required {
		s.columns[i].NotNull = !isNull(change.Before, i) && !isNull(change.After, i)
	}
	for _, i := range t.enums {
		for label := range t.unlisted(change.After, i) {
			if labels := s.columns[i].Type.Labels; !slices.Contains(labels, label) {
				s.columns[i].Type.Labels = append(slices.Clip(labels), label)
			}
		}
	}
	admitted, err := c.compile(s)
	if err != nil {
		return nil, err
	}
	admitted.now, admitted.logged = t.now, t.logged
	return admitted, nil
}

func isNull(row envelope.Row, column int) bool {
	return row != nil && row[column].State == envelope.Null
}

// admits reports whether a change fits the table's schema.
func (t *table) admits(c *envelope.Change) bool {
	for _, i := range t.required {
		if isNull(c.Before, i) || isNull(c.After, i) {
			return false
		}
	}
	for _, i := range t.enums {
		for range t.unlisted(c.After, i) {
			return false
		}
	}
	return true
}

// unlisted yields the labels in a value that its enum does not have. Of an
// array it looks only at those that need no quotes.
func (t *table) unlisted(row envelope.Row, column int) iter.Seq[string] {
	return func(yield func(string) bool) {
		if row == nil || row[column].State != envelope.Present {
			return
		}
		enum, text := &t.shape.columns[column].Type, row[column].Text
		check := func(label []byte) bool {
			return slices.ContainsFunc(enum.Labels, func(listed string) bool { return listed == string(label) }) || yield(string(label))
		}
		if !enum.Array {
			check(text)
			return
		}
		if text[0] != '{' || bytes.IndexByte(text, '"') >= 0 {
			return
		}
		for label := range bytes.SplitSeq(text, []byte(",")) {
			if label = bytes.Trim(label, "{}"); len(label) > 0 && string(label) != "NULL" && !check(label) {
				return
			}
		}
	}
}
