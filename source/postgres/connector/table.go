package connector

import (
	"bytes"
	"iter"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// tableSchema is all that a table's records depend on.
type tableSchema struct {
	debezium.TableName
	oid     uint32
	columns []pg.Attribute
	key     []string
	// hidings has an entry for each column, which may depend on the table's ancestors.
	hidings   []debezium.Hiding
	ancestors []uint32
	// streamed is set for a schema from the log, where Debezium declares some types differently than in a snapshot.
	streamed bool
}

// table is one version of a captured table.
type table struct {
	*debezium.Table
	schema tableSchema
	// primaryKey is the table's own key. It equals Key, unless message.key.columns has replaced that.
	primaryKey      []int
	required, enums []int
	reselections    []reselection
	holdsSignals    bool

	// now is what the catalog last said of the table.
	now       relation
	rowFilter string
	// logged is nil for a version that the catalog alone described.
	logged *pg.Relation
	// inputs is zero for a version that was widened to fit a change, so that the next Relation message replaces that
	// version.
	inputs descriptionInputs
}

func (c *catalog) compile(s tableSchema) (_ *table, err error) {
	t := &table{schema: s, holdsSignals: c.settings.Signals.IsTable(s.TableName)}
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
	if len(t.primaryKey) < len(s.key) { // A part of a key would make different rows look like one.
		t.primaryKey = nil
	}
	definition.Key = t.primaryKey
	if t.Table, err = c.emit.Table(definition, declarations); err != nil {
		return nil, err
	}
	t.reselections, err = planReselections(t, c.settings.Reselect)
	return t, err
}

// widenFor returns a version of the table whose schema a change fits. The catalog may show a column as NOT NULL that
// was nullable at the time of the change, and may lack an enum label that has been renamed since.
func (c *catalog) widenFor(t *table, change *envelope.Change) (*table, error) {
	s := t.schema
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
	widened, err := c.compile(s)
	if err != nil {
		return nil, err
	}
	widened.now, widened.logged = t.now, t.logged
	return widened, nil
}

func isNull(row envelope.Row, column int) bool {
	return row != nil && row[column].State == envelope.Null
}

// fits reports whether a change fits the table's schema.
func (t *table) fits(c *envelope.Change) bool {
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

// unlisted yields the labels in a value that the column's enum does not have. It skips an array in which any element is
// quoted.
func (t *table) unlisted(row envelope.Row, column int) iter.Seq[string] {
	return func(yield func(string) bool) {
		if row == nil || row[column].State != envelope.Present {
			return
		}
		enum, text := &t.schema.columns[column].Type, row[column].Text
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
