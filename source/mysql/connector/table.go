package connector

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
	"github.com/tailrace-cdc/tailrace/source/mysql/value"
)

// table is one version of a captured table.
type table struct {
	*debezium.Table
	reader *value.Reader
	// bound is the TableMap that the reader was last bound to. It is nil until the first Rows event.
	bound  *binlog.TableMap
	change envelope.Change
}

// compile prepares a table for the binlog's rows if streamed is set, and otherwise for a snapshot's. In a snapshot,
// Debezium writes timestamps without trailing zeros.
func (t *task) compile(name ddl.Name, d *ddl.Table, streamed bool) (_ *table, err error) {
	if d.Columns != nil {
		if err := t.track(false, sourceTable(name, d)); err != nil {
			return nil, err
		}
	}
	definition := envelope.Table{Database: name.Database, Schema: name.Database, Name: name.Table, Connector: t.kind}
	declarations := make([]debezium.Declaration, len(d.Columns))
	for i := range d.Columns {
		column := value.Describe(&d.Columns[i])
		if column.Type.Kind == envelope.TimestampTZ && !streamed {
			column.Hints.Size = 0
		}
		if t.comments {
			column.Hints.Doc = d.Columns[i].Comment
		}
		definition.Columns, declarations[i] = append(definition.Columns, column), declare(&d.Columns[i])
		declarations[i].Hiding = t.hidden.Hiding(name.SQL(), 0, column.Name)
	}
	for _, column := range d.Identity() {
		definition.Key = append(definition.Key, d.Find(column))
	}
	compiled, opts := new(table), value.Options{Charsets: t.server.Charsets, Debezium: true}
	if compiled.Table, err = t.Emit.Table(definition, declarations); err != nil {
		return nil, err
	}
	for i := range d.Columns {
		opts.Columns = append(opts.Columns, i)
		if compiled.Hides(i) {
			opts.Columns[i] = -1
		} else if value.CheckLabels(&d.Columns[i]) != nil {
			t.Emit.WarnOnce("a label has a question mark, which may stand for an emoji that the server's catalog cannot show", "",
				&definition, d.Columns[i].Name)
		}
	}
	compiled.reader, compiled.change.Table = value.NewReader(d, opts), compiled.Table.Table
	return compiled, nil
}

// nameRow adds the current row to the error of a value that cannot be represented.
func (t *table) nameRow(err error) error {
	if value.IsUnrepresentable(err) {
		return fmt.Errorf("%s, %w", &t.change, err)
	}
	return err
}

// declare describes a column as Debezium's parser does.
func declare(c *ddl.Column) debezium.Declaration {
	d := debezium.Declaration{TypeName: c.Declared, Length: c.Length, Scale: c.Scale, Character: c.HoldsText()}
	switch {
	case c.Declared == "SERIAL":
		d.TypeName = "BIGINT"
	case strings.HasPrefix(c.Declared, "BOOL"):
		d.Length = -1
	case c.Type == "enum":
		d.Length = 1
	case c.Type == "set":
		d.Length = 2*len(c.Labels) - 1
	}
	if c.Unsigned {
		d.TypeName += " UNSIGNED"
	}
	if c.Zerofill {
		d.TypeName += " ZEROFILL"
	}
	return d
}

// jdbcTypes has MySQL's types by their constants in java.sql.Types. Any other type is OTHER.
var jdbcTypes = map[int32][]string{
	-7: {"bit"}, -5: {"bigint"}, -3: {"varbinary"}, -2: {"binary"}, 1: {"char", "enum", "set"}, 3: {"decimal"},
	4: {"mediumint", "int", "year"}, 5: {"tinyint", "smallint"},
	6: {"float"}, 8: {"double"}, 12: {"varchar", "tinytext", "text", "mediumtext", "longtext"}, 91: {"date"}, 92: {"time"}, 93: {"datetime"},
	2004: {"tinyblob", "blob", "mediumblob", "longblob"}, 2014: {"timestamp"},
}

func jdbcType(c *ddl.Column) int32 {
	const other = 1111
	found := map[string]int32{"BOOL": 16, "BOOLEAN": 16, "NUMERIC": 2, "REAL": 7, "FLOAT": 6, "NCHAR": -15, "NVARCHAR": -9}[c.Declared]
	for code, types := range jdbcTypes {
		if found == 0 && slices.Contains(types, c.Type) {
			found = code
		}
	}
	return cmp.Or(found, other)
}
