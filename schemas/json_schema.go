package schemas

import (
	"cmp"
	"fmt"
	"strconv"
)

// AppendJSONSchema appends the "schema" of Connect's JSON converter on its
// default settings. It leaves out a default that does not fit its schema.
func AppendJSONSchema(dst []byte, s *Schema) []byte {
	dst, _ = JSONFormat{}.AppendSchema(dst, s)
	return dst
}

// AppendSchema appends the converter's "schema". A default that does not fit
// its schema is left out, and is the only cause of an error.
func (f JSONFormat) AppendSchema(dst []byte, s *Schema) ([]byte, error) {
	if s == nil {
		return append(dst, "null"...), nil
	}
	dst, err := f.openSchema(dst, s)
	return append(dst, '}'), err
}

// openSchema appends a schema without its closing brace, because a field's name is the last member of the object.
func (f JSONFormat) openSchema(dst []byte, s *Schema) (_ []byte, first error) {
	var err error
	dst = appendQuoted(append(dst, `{"type":`...), string(s.Type))
	switch s.Type {
	case TypeArray:
		dst, first = f.AppendSchema(append(dst, `,"items":`...), s.Value)
	case TypeMap:
		dst, first = f.AppendSchema(append(dst, `,"keys":`...), s.Key)
		dst, err = f.AppendSchema(append(dst, `,"values":`...), s.Value)
		first = cmp.Or(first, err)
	case TypeStruct:
		dst = append(dst, `,"fields":[`...)
		for i, field := range s.Fields {
			if dst, err = f.openSchema(separate(dst, i, ","), field.Schema); err != nil {
				first = cmp.Or(first, inField(field.Name, err))
			}
			dst = append(appendQuoted(append(dst, `,"field":`...), field.Name), '}')
		}
		dst = append(dst, ']')
	}

	dst = strconv.AppendBool(append(dst, `,"optional":`...), s.Optional)
	if s.Name != "" {
		dst = appendQuoted(append(dst, `,"name":`...), s.Name)
	}
	if s.Version != 0 {
		dst = strconv.AppendInt(append(dst, `,"version":`...), int64(s.Version), 10)
	}
	if s.Doc != "" {
		dst = appendQuoted(append(dst, `,"doc":`...), s.Doc)
	}
	if len(s.Parameters) > 0 {
		dst = append(dst, `,"parameters":{`...)
		for i, p := range s.Parameters {
			dst = appendQuoted(append(appendQuoted(separate(dst, i, ","), p.Name), ':'), p.Value)
		}
		dst = append(dst, '}')
	}
	if s.Default == nil {
		return dst, first
	}
	withDefault, err := f.AppendValue(append(dst, `,"default":`...), s, s.Default)
	if err != nil {
		return dst, cmp.Or(first, fmt.Errorf("its default: %w", err))
	}
	return withDefault, first
}
