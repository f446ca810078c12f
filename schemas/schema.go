package schemas

import "slices"

// Type is one of Connect's types, under the name that Connect's JSON converter uses.
type Type string

// The types, each beside the Go type of its values. A null of any type is nil.
const (
	TypeBoolean Type = "boolean" // bool
	TypeInt8    Type = "int8"    // int8
	TypeInt16   Type = "int16"   // int16
	TypeInt32   Type = "int32"   // int32
	TypeInt64   Type = "int64"   // int64
	TypeFloat32 Type = "float"   // float32
	TypeFloat64 Type = "double"  // float64
	TypeString  Type = "string"  // string
	TypeBytes   Type = "bytes"   // []byte
	TypeArray   Type = "array"   // []any
	TypeMap     Type = "map"     // Map
	TypeStruct  Type = "struct"  // *Struct
)

// The names of Connect's logical types, whose values have Go types of their own.
const (
	DecimalName   = "org.apache.kafka.connect.data.Decimal"   // Decimal
	DateName      = "org.apache.kafka.connect.data.Date"      // time.Time
	TimeName      = "org.apache.kafka.connect.data.Time"      // time.Time
	TimestampName = "org.apache.kafka.connect.data.Timestamp" // time.Time
)

// Schema describes a value. A Schema never changes once it is in use, so whatever is compiled from it can be cached by
// pointer. To derive another schema, copy it.
type Schema struct {
	Type     Type
	Optional bool
	// Default is nil if there is no default.
	Default any
	Name    string
	// Version is 0 if there is no version.
	Version    int
	Doc        string
	Parameters []Parameter
	// Fields holds the fields of a struct.
	Fields []Field
	// Key describes a map's keys. Value describes its values, or an array's elements.
	Key, Value *Schema
}

// Parameter is a named detail of a Schema. Converters write them in order.
type Parameter struct{ Name, Value string }

// Field is one field of a struct.
type Field struct {
	Name   string
	Schema *Schema
}

// Index returns the position of a field, or -1.
func (s *Schema) Index(field string) int {
	return slices.IndexFunc(s.Fields, func(f Field) bool { return f.Name == field })
}

// Parameter returns the value of a parameter, or "".
func (s *Schema) Parameter(name string) string {
	for _, p := range s.Parameters {
		if p.Name == name {
			return p.Value
		}
	}
	return ""
}

// Required returns a field of a plain type that cannot be null.
func Required(name string, t Type) Field { return Field{Name: name, Schema: &Schema{Type: t}} }

// Optional returns a field of a plain type that can be null.
func Optional(name string, t Type) Field {
	return Field{Name: name, Schema: &Schema{Type: t, Optional: true}}
}
