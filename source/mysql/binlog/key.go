package binlog

import (
	"context"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
	"github.com/tailrace-cdc/tailrace/source/mysql/value"
)

// A Cursor is the place of a row in the order of its table's primary key. The zero Cursor lies before every row.
type Cursor struct {
	// Order names the key's columns, with their types and collations. Key means nothing in another order.
	Order string `json:"order"`
	// Key has the row's key in the clear, as the server has sent it.
	Key [][]byte `json:"key"`
}

// IsZero reports whether the cursor lies before every row.
func (c *Cursor) IsZero() bool { return len(c.Key) == 0 }

// A scanKey is a primary key by which a table can be read in ranges. Only the server compares its values, since only
// the server knows their collations.
type scanKey struct {
	columns     []keyColumn
	order       string
	partitioned bool
	// isInteger is set for a key of one integer column.
	isInteger bool
}

type keyColumn struct {
	name string // quoted
	// place is the column's index in the scan's rows.
	place int
	// literal is the format of a value in SQL.
	literal string
}

const numberLiteral = "%s"

var number = regexp.MustCompile(`^-?[0-9]+(\.[0-9]+)?$`)

// readKey returns the key by which a reader's table can be read in ranges, or nil. That is a primary key of whole
// columns in ascending order, all of which the reader selects.
func (s *Server) readKey(ctx context.Context, name ddl.Name, r *value.Reader) (_ *scanKey, err error) {
	table := r.Table()
	if table.Key == nil {
		return nil, nil
	}
	var collations map[string]string
	if slices.ContainsFunc(table.Key, func(column string) bool { return table.Columns[table.Find(column)].HoldsText() }) {
		if collations, err = s.Collations(ctx, name); err != nil {
			return nil, err
		}
	}
	key := new(scanKey)
	var order []string
	for _, column := range table.Key {
		i := table.Find(column)
		c, collation := &table.Columns[i], collations[strings.ToLower(column)]
		k := keyColumn{name: ddl.Quote(c.Name), place: r.Place(i), literal: literalOf(c, collation)}
		if k.place < 0 || k.literal == "" {
			return nil, nil
		}
		key.columns, order = append(key.columns, k), append(order, strings.TrimSpace(k.name+" "+c.Type+" "+collation))
	}
	rows, err := s.Query(ctx, "SHOW CREATE TABLE "+name.SQL())
	if err != nil {
		return nil, s.classifyTableError(name, err)
	}
	declares := func(text string) bool { return strings.Contains(strings.ToLower(rows[0][1]), strings.ToLower(text)) }
	if !declares("\n  PRIMARY KEY ("+key.names()+")") || !declares("\n) ENGINE=InnoDB") {
		return nil, nil
	}
	key.order, key.partitioned = strings.Join(order, ", "), declares(" PARTITION BY ")
	key.isInteger = len(table.Key) == 1 && strings.HasSuffix(table.Columns[table.Find(table.Key[0])].Type, "int")
	return key, nil
}

// literalOf returns the format of a column's values in SQL. It is empty for a type that the server may compare with a
// literal otherwise than its index does, such as an ENUM.
func literalOf(c *ddl.Column, collation string) string {
	switch c.Type {
	case "tinyint", "smallint", "mediumint", "int", "bigint", "decimal":
		return numberLiteral
	case "binary", "varbinary", "uuid":
		return "X'%x'"
	case "date", "datetime", "timestamp":
		return "_utf8mb4 X'%x'"
	case "char", "varchar":
		// MariaDB's index pads a CHAR even if its collation does not.
		if charset, _, known := strings.Cut(collation, "_"); known && (c.Type == "varchar" || !strings.Contains(collation, "_nopad_")) {
			return "_" + charset + " X'%x'"
		}
	}
	return ""
}

// names returns the key's columns as a list in SQL.
func (k *scanKey) names() string {
	names := make([]string, len(k.columns))
	for i, c := range k.columns {
		names[i] = c.name
	}
	return strings.Join(names, ",")
}

// places returns the indexes of the key's columns in the scan's rows.
func (k *scanKey) places() []int {
	places := make([]int, len(k.columns))
	for i, c := range k.columns {
		places[i] = c.place
	}
	return places
}

// integer returns the value of a key of one integer column. It returns nil for any other key, and for an empty one.
func (k *scanKey) integer(key [][]byte) *big.Int {
	if !k.isInteger || len(key) == 0 {
		return nil
	}
	n, _ := new(big.Int).SetString(string(key[0]), 10)
	return n
}

// fits reports whether a stored cursor is one of this key.
func (k *scanKey) fits(c *Cursor) bool {
	return c.Order == k.order && slices.EqualFunc(k.columns, c.Key, func(column keyColumn, text []byte) bool {
		return column.literal != numberLiteral || number.Match(text)
	})
}

// between returns the WHERE and ORDER BY clauses for the rows after one key, up to and including another. A key that is
// empty sets no bound.
func (k *scanKey) between(after, upTo [][]byte) string {
	clauses := " WHERE TRUE"
	if len(after) > 0 {
		clauses += " AND " + compare(k.columns, after, ">", ">")
	}
	if len(upTo) > 0 {
		clauses += " AND " + compare(k.columns, upTo, "<", "<=")
	}
	return clauses + " ORDER BY " + k.names()
}

// compare spells out a comparison of rows, for which the server would use no index. The last column has an operator of
// its own.
func compare(columns []keyColumn, key [][]byte, operator, last string) string {
	name, literal := columns[0].name, fmt.Sprintf(columns[0].literal, key[0])
	if len(columns) == 1 {
		return fmt.Sprintf("%s %s %s", name, last, literal)
	}
	return fmt.Sprintf("(%s %s %s OR (%[1]s = %[3]s AND %s))", name, operator, literal, compare(columns[1:], key[1:], operator, last))
}

// mark sets a cursor to one of the scan's rows, and reuses the cursor's memory.
func (k *scanKey) mark(c *Cursor, row []mysql.FieldValue) {
	if c.Order = k.order; len(c.Key) != len(k.columns) {
		c.Key = make([][]byte, len(k.columns))
	}
	for i, column := range k.columns {
		switch v, text := &row[column.place], c.Key[i][:0]; v.Type {
		case mysql.FieldValueTypeUnsigned:
			c.Key[i] = strconv.AppendUint(text, v.AsUint64(), 10)
		case mysql.FieldValueTypeSigned:
			c.Key[i] = strconv.AppendInt(text, v.AsInt64(), 10)
		default:
			c.Key[i] = append(text, v.AsString()...)
		}
	}
}

// Clone returns a cursor that shares no memory with this one.
func (c *Cursor) Clone() Cursor {
	clone := Cursor{Order: c.Order}
	for _, text := range c.Key {
		clone.Key = append(clone.Key, slices.Clone(text))
	}
	return clone
}
