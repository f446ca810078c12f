package schemas

import (
	"errors"
	"fmt"

	"github.com/go-faster/jx"
)

// maxDepth bounds the nesting of a schema that is parsed, and maxFields bounds the fields of one struct.
const maxDepth, maxFields = 100, 10_000

var errTooDeep = fmt.Errorf("is nested more than %d deep", maxDepth)

// ParseJSONSchema reads the "schema" of Connect's JSON converter, which may be null.
func ParseJSONSchema(text []byte) (*Schema, error) {
	d := jx.DecodeBytes(text)
	if d.Next() == jx.Null {
		return nil, nil
	}
	f, err := parseSchema(d, 0)
	if errors.Is(err, errTooDeep) { // jx has added a prefix to the message at each level.
		err = errTooDeep
	}
	return f.Schema, err
}

// parseSchema parses one schema. It returns a Field, since a field's name is written inside its schema.
func parseSchema(d *jx.Decoder, depth int) (f Field, err error) {
	if depth > maxDepth {
		return f, errTooDeep
	}
	s := new(Schema)
	inner := func() (*Schema, error) {
		f, err := parseSchema(d, depth+1)
		return f.Schema, err
	}
	var fallback []byte
	err = d.Obj(func(d *jx.Decoder, member string) (err error) {
		if d.Next() == jx.Null {
			return d.Null()
		}
		switch member {
		case "type":
			var name string
			name, err = d.Str()
			s.Type = Type(name)
		case "field":
			f.Name, err = d.Str()
		case "optional":
			s.Optional, err = d.Bool()
		case "name":
			s.Name, err = d.Str()
		case "version":
			s.Version, err = d.Int()
		case "doc":
			s.Doc, err = d.Str()
		case "default":
			fallback, err = d.Raw()
		case "keys":
			s.Key, err = inner()
		case "items", "values":
			s.Value, err = inner()
		case "fields":
			err = d.Arr(func(d *jx.Decoder) error {
				field, err := parseSchema(d, depth+1)
				s.Fields = append(s.Fields, field)
				return err
			})
		case "parameters":
			err = d.Obj(func(d *jx.Decoder, name string) error {
				value, err := d.Str()
				s.Parameters = append(s.Parameters, Parameter{name, value})
				return err
			})
		default:
			err = d.Skip()
		}
		return err
	})
	if err == nil {
		err = s.checkParts()
	}
	if err == nil && fallback != nil {
		s.Default, err = ParseJSON(s, fallback)
	}
	f.Schema = s
	return f, err
}

func (s *Schema) checkParts() error {
	_, primitive := avroTypes[s.Type]
	switch {
	case s.Type == TypeArray && s.Value == nil, s.Type == TypeMap && (s.Key == nil || s.Value == nil):
		return errors.New("an array or a map lacks the schema of its elements")
	case !primitive && s.Type != TypeArray && s.Type != TypeMap && s.Type != TypeStruct:
		return fmt.Errorf("%.40q is none of Connect's types", s.Type)
	case len(s.Fields) > maxFields:
		return fmt.Errorf("a struct has more than %d fields", maxFields)
	}
	for i, f := range s.Fields {
		if s.Index(f.Name) < i {
			return fmt.Errorf("a struct has field %.80q twice", f.Name)
		}
	}
	return nil
}
