package smt

import "github.com/tailrace-cdc/tailrace/schemas"

// Path is the sequence of names that leads to a nested field.
type Path []string

// Schema returns the field's schema, or nil if there is no such field.
func (p Path) Schema(s *schemas.Schema) *schemas.Schema {
	for _, name := range p {
		i := s.Index(name)
		if i < 0 {
			return nil
		}
		s = s.Fields[i].Schema
	}
	return s
}

// Value returns the field's value, looking through structs and maps. It returns nil if a name on the path is missing,
// or lies under a null.
func (p Path) Value(v any, nulls Nulls) (any, error) {
	for _, name := range p {
		switch parent := v.(type) {
		case nil:
		case *schemas.Struct:
			v = nulls.Field(parent, name).Value
		case schemas.Map:
			v = Get(parent, name)
		default:
			return nil, noFieldsError(v)
		}
	}
	return v, nil
}
