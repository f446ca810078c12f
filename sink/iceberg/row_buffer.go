package iceberg

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/typemap"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// rowOverhead is roughly how much memory the header fields of a row take.
const rowOverhead = 64

// A rowBuffer collects the rows of one version of a table, in Arrow columns.
type rowBuffer struct {
	table   *envelope.Table
	schema  *iceberg.Schema
	builder *array.RecordBuilder
	columns []rowColumn
	// converters has, for each of the table's columns, the conversion to its type in the target, or nil. It is nil if no
	// column has one. converted is the last row that has been through them.
	converters []typemap.ConvertFunc
	converted  envelope.Row
	// bytes is roughly what the builder holds.
	bytes int

	op, key, unchanged                      *array.StringBuilder
	position, captured, commitLSN, snapshot *array.Int64Builder
	commitTime                              *array.TimestampBuilder
	buf                                     []byte
}

type rowColumn struct {
	index, field int
	builder      array.Builder
	add          appender
}

// newRowBuffer returns an empty buffer. ids has the field ID of each column, or 0 for a column to leave out.
func newRowBuffer(c *Changelog, t *envelope.Table, ids []int) (*rowBuffer, error) {
	r := &rowBuffer{table: t}
	if slices.ContainsFunc(t.Columns, func(c envelope.Column) bool { return c.Mapped != nil }) {
		for _, column := range t.Columns {
			r.converters = append(r.converters, typemap.Converter(column))
		}
	}
	var fields []Field
	for i, id := range ids {
		if id > 0 {
			fields, r.columns = append(fields, *c.Field(id)), append(r.columns, rowColumn{index: i, field: id})
		}
	}
	r.schema = schemaOf(fields)
	columns, err := arrowSchema(r.schema)
	if err != nil {
		return nil, err
	}
	r.builder = array.NewRecordBuilder(memory.DefaultAllocator, columns)
	b := r.builder.Fields()
	r.op, r.position = b[0].(*array.StringBuilder), b[1].(*array.Int64Builder)
	r.captured, r.commitTime = b[2].(*array.Int64Builder), b[3].(*array.TimestampBuilder)
	r.key, r.commitLSN = b[4].(*array.StringBuilder), b[5].(*array.Int64Builder)
	r.snapshot, r.unchanged = b[6].(*array.Int64Builder), b[7].(*array.StringBuilder)
	for i := range r.columns {
		column := &r.columns[i]
		column.builder = b[len(headerFields)+i]
		column.add = newAppender(column.builder, fields[i].Type, t.Columns[column.index].TargetType())
	}
	return r, nil
}

// A rowHeader has the values of a row's header fields. If snapshot is 0, _copy is NULL.
type rowHeader struct {
	op                             string
	position, snapshot, capturedMs int64
	origin                         *envelope.Origin
}

// add appends a row. For a T row, values is nil.
func (r *rowBuffer) add(s rowHeader, values envelope.Row) error {
	values, err := r.convert(values)
	if err != nil {
		return err
	}
	r.op.Append(s.op)
	r.position.Append(s.position)
	r.captured.Append(s.capturedMs)
	r.commitTime.Append(arrow.Timestamp(s.origin.TimeMicros))
	r.commitLSN.Append(int64(s.origin.CommitLSN))
	if s.snapshot == 0 {
		r.snapshot.AppendNull()
	} else {
		r.snapshot.Append(s.snapshot)
	}
	r.addKey(values)
	r.buf, r.bytes = r.buf[:0], r.bytes+rowOverhead+len(r.buf)
	for _, column := range r.columns {
		r.bytes += 8
		if values == nil || values[column.index].State != envelope.Present {
			column.builder.AppendNull()
			if values != nil && values[column.index].State == envelope.Absent && s.op != "D" {
				r.buf = append(r.buf, bytes.Repeat([]byte("0"), max(0, column.field-len(r.buf)))...)
				r.buf[column.field-1] = '1'
			}
			continue
		}
		text := values[column.index].Text
		if err := column.add(text); err != nil {
			return fmt.Errorf("column %s holds %.40s, which Iceberg cannot represent: %w", r.table.Columns[column.index].Name, text, err)
		}
		r.bytes += len(text)
	}
	if len(r.buf) == 0 {
		r.unchanged.AppendNull()
	} else {
		r.unchanged.BinaryBuilder.Append(r.buf)
	}
	return nil
}

// convert returns a row in the text forms of its columns' types in the target. The row is valid until the next call.
func (r *rowBuffer) convert(values envelope.Row) (_ envelope.Row, err error) {
	if r.converters == nil || values == nil {
		return values, nil
	}
	r.converted = append(r.converted[:0], values...)
	for i, convert := range r.converters {
		if convert != nil && values[i].State == envelope.Present {
			if r.converted[i].Text, err = convert(values[i].Text); err != nil {
				return nil, fmt.Errorf("column %s: %w", r.table.Columns[i].Name, err)
			}
		}
	}
	return r.converted, nil
}

// addKey appends a row's _key. It writes no column names, so that a key stays the same when a column is renamed.
func (r *rowBuffer) addKey(values envelope.Row) {
	r.buf = r.buf[:0]
	if values == nil || len(r.table.Key) == 0 {
		r.key.AppendNull()
		return
	}
	for _, i := range r.table.Key {
		r.buf = append(r.buf, ',')
		if t := r.table.Columns[i].TargetType(); !t.Array && slices.Contains([]envelope.Kind{envelope.Int16, envelope.Int32, envelope.Int64}, t.Kind) &&
			values[i].State == envelope.Present {
			r.buf = append(r.buf, values[i].Text...)
		} else {
			r.buf = schemas.AppendPlainJSONString(r.buf, values[i].Text)
		}
	}
	r.buf[0] = '['
	r.buf = append(r.buf, ']')
	r.key.BinaryBuilder.Append(r.buf)
}

// take returns the buffered rows, and empties the buffer.
func (r *rowBuffer) take() arrow.RecordBatch {
	r.bytes = 0
	return r.builder.NewRecordBatch()
}
