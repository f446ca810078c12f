package value

import (
	"slices"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// Selection returns the select list of a query for DecodeQueryRow. The query's session must be in UTC, and must not
// convert results to another character set.
func (r *Reader) Selection() string { return r.selection(func(int) bool { return true }) }

// SelectionOf is Selection with NULL in all but the given places of a row.
func (r *Reader) SelectionOf(places []int) string {
	return r.selection(func(place int) bool { return slices.Contains(places, place) })
}

func (r *Reader) selection(includes func(place int) bool) string {
	selected := make([]string, len(r.opts.Columns))
	for place, i := range r.opts.Columns {
		selected[place] = "NULL"
		if i < 0 || !includes(place) {
			continue
		}
		c := &r.table.Columns[i]
		selected[place] = ddl.Quote(c.Name)
		switch c.Type {
		case "float", "double": // Otherwise the server would round the value.
			selected[place] += " + 0e0"
		case "enum", "set", "bit":
			selected[place] = "CAST(" + selected[place] + " AS UNSIGNED)"
		case "decimal": // This drops the padding of ZEROFILL.
			selected[place] += " + 0"
		case "uuid", "inet4", "inet6":
			selected[place] = "CAST(" + selected[place] + " AS BINARY(" + strconv.Itoa(either(c.Type == "inet4", 4, 16)) + "))"
		}
	}
	return strings.Join(selected, ", ")
}

// DecodeQueryRow converts a row of a query that selects Selection. With an *UnrepresentableError, the row has the other
// values.
func (r *Reader) DecodeQueryRow(values []mysql.FieldValue) (_ envelope.Row, failure error) {
	row, text := r.next()
	for place, i := range r.opts.Columns {
		if values[place].Type == mysql.FieldValueTypeNull {
			continue
		}
		start, err := len(text), error(nil)
		if text, err = r.appendQueryValue(text, &r.table.Columns[i], &values[place]); err != nil {
			failure = r.firstError(failure, i, err)
		}
		row[place] = envelope.Value{State: envelope.Present, Text: text[start:]}
	}
	r.texts[r.current] = text
	return r.hash(row), failure
}

func (r *Reader) appendQueryValue(dst []byte, c *ddl.Column, v *mysql.FieldValue) ([]byte, error) {
	switch {
	case c.Labels != nil:
		return appendLabels(dst, c, v.AsUint64())
	case v.Type == mysql.FieldValueTypeUnsigned:
		return strconv.AppendUint(dst, v.AsUint64(), 10), nil
	case v.Type == mysql.FieldValueTypeSigned:
		return strconv.AppendInt(dst, v.AsInt64(), 10), nil
	case v.Type == mysql.FieldValueTypeFloat:
		return appendFloat(dst, v.AsFloat64(), c.Type == "float"), nil
	}
	switch c.Type {
	case "decimal", "time":
		return append(dst, v.AsString()...), nil
	case "date", "datetime", "timestamp":
		return r.finishDateTime(append(dst, v.AsString()...), len(dst), c.Type == "timestamp")
	default:
		return r.appendStored(dst, c, v.AsString())
	}
}
