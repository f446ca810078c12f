package smt

import (
	"fmt"
	"maps"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// Nulls says how a null is read from a field that has a default. Connect's Struct.get returns the default, so most of
// its transforms write the default in place of the null.
type Nulls bool

// KeepNulls reads the null itself, and UseDefaults reads the field's default.
const (
	KeepNulls   Nulls = false
	UseDefaults Nulls = true
)

// At returns the value of a struct's ith field.
func (n Nulls) At(s *schemas.Struct, i int) any {
	if s.Values[i] == nil && n == UseDefaults {
		return s.Schema.Fields[i].Schema.Default
	}
	return s.Values[i]
}

// Field returns a struct's field by name. The result has a nil schema if there is no such field.
func (n Nulls) Field(s *schemas.Struct, name string) record.Datum {
	i := s.Schema.Index(name)
	if i < 0 {
		return record.Datum{}
	}
	return record.Datum{Schema: s.Schema.Fields[i].Schema, Value: n.At(s, i)}
}

// Copy returns a copy of a struct under another schema, which must start with the same fields. The added values go
// into the fields that follow those.
func (n Nulls) Copy(s *schemas.Struct, schema *schemas.Schema, added ...any) *schemas.Struct {
	values := make([]any, len(s.Values), len(schema.Fields))
	for i := range values {
		values[i] = n.At(s, i)
	}
	return &schemas.Struct{Schema: schema, Values: append(values, added...), Exact: maps.Clone(s.Exact)}
}

// Datum pairs a struct with its schema.
func Datum(s *schemas.Struct) record.Datum { return record.Datum{Schema: s.Schema, Value: s} }

// ErrNull is the error of a transform that needs a key or a value, and finds a null.
var ErrNull = check.Errorf("needs fields, and found null").
	WithFix("keep tombstones away with a negated RecordIsTombstone predicate, and keyless tables with TopicNameMatches")

// AsStruct returns a value as a struct, or an error if it is not one.
func AsStruct(v any) (*schemas.Struct, error) {
	if s, ok := v.(*schemas.Struct); ok {
		return s, nil
	}
	return nil, noFieldsError(v)
}

// noFieldsError returns the error for a value that should have been a struct or a map.
func noFieldsError(v any) error {
	if v == nil {
		return ErrNull
	}
	return check.Errorf("needs fields, and found %s", Describe(v)).
		WithFix("move the transform ahead of the one that produced this value, or limit it with a predicate")
}

// Describe names the type of a value for an error message, since a message must never quote the value itself.
func Describe(v any) string {
	switch v.(type) {
	case nil:
		return "null"
	case []byte:
		return "bytes"
	case []any:
		return "an array"
	default:
		name := fmt.Sprintf("%T", v)
		return "a value of type " + strings.ToLower(name[strings.LastIndex(name, ".")+1:])
	}
}

// MissingFieldError returns the error for an option that names a field which a schema lacks.
func MissingFieldError(option, field string, s *schemas.Schema) error {
	names := make([]string, len(s.Fields))
	for i, f := range s.Fields {
		names[i] = f.Name
	}
	return check.Errorf("there is no field %q among [%.400s]", field, strings.Join(names, ", ")).
		WithFix("correct %s, or limit the transform with a predicate", option)
}
