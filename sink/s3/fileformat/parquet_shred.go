package fileformat

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/schemas"
)

const noFieldID = -1

// A shredder takes nested values apart into Parquet's columns.
type shredder struct{ columns []*column }

// levels are Parquet's definition and repetition levels: how many of the fields on a path can be missing, and how many
// repeat.
type levels struct{ defined, repeated int16 }

// A shred is a field of the Parquet schema, with the function that stores a value of it.
type shred struct {
	node schema.Node
	put  func(v any, repeated int16)
}

// A column holds the values of one leaf field in the current row group.
type column struct {
	defined, repeated []int16
	add               func(v any)
	write             func(file.ColumnChunkWriter) error
}

func (c *column) mark(at levels) {
	c.defined, c.repeated = append(c.defined, at.defined), append(c.repeated, at.repeated)
}

// markAll records, in each column under a null or empty value, that its path ends early.
func markAll(columns []*column, at levels) {
	for _, c := range columns {
		c.mark(at)
	}
}

func (s *shredder) compile(name string, of *schemas.Schema, parent levels) (shred, error) {
	repetition, own, first := parquet.Repetitions.Required, parent, len(s.columns)
	if of.Optional {
		repetition = parquet.Repetitions.Optional
		own.defined++
	}
	compile := s.compileLeaf
	switch of.Type {
	case schemas.TypeStruct:
		compile = s.compileStruct
	case schemas.TypeArray, schemas.TypeMap:
		compile = s.compileRepeated
	}
	present, err := compile(name, repetition, of, own)
	columns := s.columns[first:]
	return shred{present.node, func(v any, repeated int16) {
		if v == nil {
			markAll(columns, levels{parent.defined, repeated})
		} else {
			present.put(v, repeated)
		}
	}}, err
}

func (s *shredder) compileFields(fields []schemas.Field, at levels) (shreds []shred, nodes schema.FieldList, err error) {
	for _, f := range fields {
		field, err := s.compile(f.Name, f.Schema, at)
		if err != nil {
			return nil, nil, fmt.Errorf("field %s: %w", f.Name, err)
		}
		shreds, nodes = append(shreds, field), append(nodes, field.node)
	}
	if nodes == nil {
		err = check.Errorf("a struct without fields has no form in Parquet").WithFix("remove it with ReplaceField")
	}
	return shreds, nodes, err
}

func (s *shredder) compileStruct(name string, repetition parquet.Repetition, of *schemas.Schema, at levels) (shred, error) {
	fields, nodes, err := s.compileFields(of.Fields, at)
	if err != nil {
		return shred{}, err
	}
	node, err := schema.NewGroupNode(name, repetition, nodes, noFieldID)
	return shred{node, func(v any, repeated int16) {
		for i, value := range v.(*schemas.Struct).Values {
			fields[i].put(value, repeated)
		}
	}}, err
}

// compileRepeated gives a list or a map the three levels of Parquet's specification.
func (s *shredder) compileRepeated(name string, repetition parquet.Repetition, of *schemas.Schema, at levels) (shred, error) {
	inner, logical, parts := "list", schema.NewListLogicalType(), []schemas.Field{{Name: "element", Schema: of.Value}}
	if of.Type == schemas.TypeMap {
		inner, logical, parts = "key_value", schema.MapLogicalType{}, []schemas.Field{{Name: "key", Schema: of.Key}, {Name: "value", Schema: of.Value}}
		// The key of a Parquet map may not be null, so such a map becomes a list of pairs.
		if of.Key.Optional {
			inner, logical = "list", schema.NewListLogicalType()
		}
	}
	first, within := len(s.columns), levels{at.defined + 1, at.repeated + 1}
	fields, nodes, err := s.compileFields(parts, within)
	if err != nil {
		return shred{}, err
	}
	columns := s.columns[first:]
	items, err := schema.NewGroupNode(inner, parquet.Repetitions.Repeated, nodes, noFieldID)
	if err != nil {
		return shred{}, err
	}
	node, err := schema.NewGroupNodeLogical(name, repetition, schema.FieldList{items}, logical, noFieldID)
	return shred{node, func(v any, repeated int16) {
		elements, _ := v.([]any)
		entries, _ := v.(schemas.Map)
		if len(elements)+len(entries) == 0 {
			markAll(columns, levels{at.defined, repeated})
		}
		for _, element := range elements {
			fields[0].put(element, repeated)
			repeated = within.repeated
		}
		for _, entry := range entries {
			fields[0].put(entry.Key, repeated)
			fields[1].put(entry.Value, repeated)
			repeated = within.repeated
		}
	}}, err
}

func (s *shredder) compileLeaf(name string, repetition parquet.Repetition, of *schemas.Schema, at levels) (shred, error) {
	c, stored := newColumn(of.Type)
	s.columns = append(s.columns, c)
	node, err := schema.NewPrimitiveNodeLogical(name, repetition, logicalType(of), stored, -1, noFieldID)
	return shred{node, func(v any, repeated int16) {
		c.mark(levels{at.defined, repeated})
		c.add(v)
	}}, err
}

func newColumn(t schemas.Type) (*column, parquet.Type) {
	switch t {
	case schemas.TypeBoolean:
		return columnOf(same[bool]), parquet.Types.Boolean
	case schemas.TypeInt8:
		return columnOf(func(v any) int32 { return int32(v.(int8)) }), parquet.Types.Int32
	case schemas.TypeInt16:
		return columnOf(func(v any) int32 { return int32(v.(int16)) }), parquet.Types.Int32
	case schemas.TypeInt32:
		return columnOf(same[int32]), parquet.Types.Int32
	case schemas.TypeInt64:
		return columnOf(same[int64]), parquet.Types.Int64
	case schemas.TypeFloat32:
		return columnOf(same[float32]), parquet.Types.Float
	case schemas.TypeFloat64:
		return columnOf(same[float64]), parquet.Types.Double
	case schemas.TypeString:
		return columnOf(func(v any) parquet.ByteArray { return []byte(v.(string)) }), parquet.Types.ByteArray
	default:
		return columnOf(func(v any) parquet.ByteArray { return v.([]byte) }), parquet.Types.ByteArray
	}
}

func same[T any](v any) T { return v.(T) }

func columnOf[T any](convert func(any) T) *column {
	type writer interface {
		WriteBatch(values []T, defined, repeated []int16) (int64, error)
	}
	var values []T
	c := &column{add: func(v any) { values = append(values, convert(v)) }}
	c.write = func(w file.ColumnChunkWriter) error {
		_, err := w.(writer).WriteBatch(values, c.defined, c.repeated)
		values, c.defined, c.repeated = values[:0], c.defined[:0], c.repeated[:0]
		return errors.Join(err, w.Close())
	}
	return c
}

// logicalType returns the Parquet annotation of a schema. A decimal whose scale Parquet does not allow stays plain
// bytes.
func logicalType(s *schemas.Schema) schema.LogicalType {
	switch s.Name {
	case schemas.DecimalName:
		scale, _ := strconv.ParseInt(s.Parameter("scale"), 10, 32)
		precision, _ := strconv.ParseInt(cmp.Or(s.Parameter("connect.decimal.precision"), "64"), 10, 32)
		if 0 <= scale && scale <= precision && precision > 0 {
			return schema.NewDecimalLogicalType(int32(precision), int32(scale))
		}
	case schemas.DateName:
		return schema.DateLogicalType{}
	case schemas.TimeName:
		return schema.NewTimeLogicalType(true, schema.TimeUnitMillis)
	case schemas.TimestampName:
		return schema.NewTimestampLogicalType(true, schema.TimeUnitMillis)
	}
	if s.Type == schemas.TypeString {
		return schema.StringLogicalType{}
	}
	return schema.NoLogicalType{}
}

func (s *shredder) writeGroup(out *file.Writer) error {
	group, err := out.AppendRowGroupChecked()
	if err != nil {
		return err
	}
	for _, c := range s.columns {
		w, err := group.NextColumn()
		if err == nil {
			err = c.write(w)
		}
		if err != nil {
			return err
		}
	}
	return group.Close()
}
