package stage

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// These are the operations of staged rows. An update whose old row is known is staged as a Deleted and then, with the
// next sequence number, a Moved.
const (
	Truncated = 't'
	Copied    = 'r'
	Created   = 'c'
	Updated   = 'u'
	Moved     = 'm'
	Deleted   = 'd'
	// In a table that Replays, these two are used in place of Copied and Created.
	Seen    = 's'
	Arrived = 'i'
)

// MaxRowBytes is the longest staged row, well within what Snowflake loads.
const MaxRowBytes = 64 << 20

// rowEncoder writes the staged rows of one version of a table. A value's position is its column's ID, so rows of all
// versions can be read alike: a row that ends before a column's position is older than that column. Values are strings,
// since a JSON number may be rounded on loading.
type rowEncoder struct {
	table  *envelope.Table
	fields []field

	head        []byte // what the rows of a transaction have in common
	tableBytes  int    // the part of head that never changes
	transaction [3]uint64
}

// A field is one position in a staged row. Its encode is nil if the column with that ID has been dropped.
type field struct {
	column      int
	encode      valueEncoder
	canBeAbsent bool
}

func newRowEncoder(t *envelope.Table) *rowEncoder {
	e := &rowEncoder{table: t}
	e.head = fmt.Appendf(nil, `,"t":%s,"d":%d`, schemas.AppendPlainJSONString(nil, []byte(t.Lineage())), t.Version)
	e.tableBytes = len(e.head)
	for i, column := range t.Columns {
		if column.ID > 0 {
			e.fields = append(e.fields, make([]field, column.ID-len(e.fields))...)
			e.fields[column.ID-1] = field{
				column: i, encode: newColumnEncoder(column, slices.Contains(t.Key, i)), canBeAbsent: column.Type.CanBeAbsent(),
			}
		}
	}
	return e
}

func stagedOp(c *envelope.Change) byte {
	switch {
	case c.Table.Replays && c.Op == envelope.Read:
		return Seen
	case c.Table.Replays && c.Op == envelope.Create &&
		slices.ContainsFunc(c.After, func(v envelope.Value) bool { return v.State == envelope.Absent }):
		return Updated // A replayed change of key must keep what the row has under its new key.
	case c.Table.Replays && c.Op == envelope.Create:
		return Arrived
	default:
		return byte(c.Op)
	}
}

// appendChange appends the one or two lines of a change, numbered seq and seq+1, and returns how many there are.
func (e *rowEncoder) appendChange(dst []byte, c *envelope.Change, seq uint64) (_ []byte, rows int64, err error) {
	op := stagedOp(c)
	if c.Before != nil {
		dst, err = e.appendRow(e.appendHead(dst, seq, Deleted, &c.Origin), Deleted, c.Before)
		rows, op = 1, Moved
	}
	if c.Op != envelope.Delete && err == nil {
		dst, err = e.appendRow(e.appendHead(dst, seq+uint64(rows), op, &c.Origin), op, c.After)
		rows++
	}
	if err != nil {
		return nil, 0, fmt.Errorf("%s, %w", c, err)
	}
	return dst, rows, nil
}

func (e *rowEncoder) appendHead(dst []byte, seq uint64, op byte, o *envelope.Origin) []byte {
	if now := [...]uint64{o.CommitLSN, o.TxID, uint64(o.TimeMicros)}; now != e.transaction || len(e.head) == e.tableBytes {
		e.head = strconv.AppendUint(append(e.head[:e.tableBytes], `,"c":`...), o.CommitLSN, 10)
		e.head = strconv.AppendUint(append(e.head, `,"x":`...), o.TxID, 10)
		e.head = strconv.AppendInt(append(e.head, `,"w":`...), o.TimeMicros, 10)
		e.transaction = now
	}
	dst = append(strconv.AppendUint(append(dst, `{"n":`...), seq, 10), e.head...)
	dst = strconv.AppendUint(append(dst, `,"l":`...), o.LSN, 10)
	return append(append(append(dst, `,"o":"`...), op), '"')
}

func (e *rowEncoder) appendRow(dst []byte, op byte, row envelope.Row) ([]byte, error) {
	start, anyAbsent := len(dst), false
	dst = append(dst, `,"v":[`...)
	for i := 0; i < len(e.fields) && row != nil; i++ {
		if i > 0 {
			dst = append(dst, ',')
		}
		p := &e.fields[i]
		switch value := &row[p.column]; {
		case p.encode == nil, value.State == envelope.Null, value.State == envelope.Absent && op == Deleted:
			dst = append(dst, "null"...)
		case value.State == envelope.Absent && p.canBeAbsent:
			dst, anyAbsent = append(dst, "null"...), true
		case value.State == envelope.Absent:
			return nil, fmt.Errorf("column %s: the source did not send its value", e.table.Columns[p.column].Name)
		default:
			var fits bool
			if dst, fits = p.encode(dst, value.Text); !fits {
				return nil, unrepresentable(e.table.Columns[p.column], value.Text)
			}
			if len(dst)-start > MaxRowBytes {
				return nil, check.Errorf("column %s takes the row past %d MiB", e.table.Columns[p.column].Name, MaxRowBytes>>20).
					WithFix("shorten that value, or exclude the column")
			}
		}
	}
	dst = append(dst, ']')
	if anyAbsent {
		dst = e.appendMask(dst, row)
	}
	return append(dst, "}\n"...), nil
}

func unrepresentable(c envelope.Column, text []byte) error {
	if c.Mapped != nil {
		return check.Errorf("column %s holds %.40s, which cannot be stored exactly as %s", c.Name, text, c.Mapped.Type.Native).
			WithFix("change that value, or give the column another type with --column-types")
	}
	return check.Errorf("column %s holds %.40s, which the mirror's column cannot represent", c.Name, text).
		WithFix("change that value, or exclude the column")
}

func (e *rowEncoder) appendMask(dst []byte, row envelope.Row) []byte {
	dst = append(dst, `,"a":"`...)
	for _, p := range e.fields {
		if p.encode != nil && row[p.column].State == envelope.Absent {
			dst = append(dst, '1')
		} else {
			dst = append(dst, '0')
		}
	}
	return append(dst, '"')
}
