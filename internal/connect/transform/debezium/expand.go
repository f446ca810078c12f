package debezium

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/cache"
	"github.com/tailrace-cdc/tailrace/internal/debezium/avroname"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// expander turns a JSON object into a struct, whose schema it infers.
type expander struct {
	// Unless these flags are set, a null or an empty array has no schema, and its field is left out.
	keepsNulls, keepsEmptyArrays bool
	adjustment                   avroname.Mode
	release                      envelope.Release
	// sharedSchemas lets documents of the same structure share one schema. Its keys are the schemas as JSON.
	sharedSchemas cache.Cache[string, *schemas.Schema]
	text          []byte
}

var (
	errUntyped = errors.New("an array has no element that shows its type")
	errMixed   = errors.New("an array mixes types, such as integers with fractions, " +
		"or objects of different structure with nulls, or a number exceeds 64 bits")
)

// expand parses a JSON object into a struct. The struct's schema gets the given name, and each nested schema gets that
// name followed by its path.
func (e *expander) expand(name string, text []byte) (*schemas.Struct, error) {
	object, err := parseDocument(text)
	if err != nil {
		return nil, err
	}
	inferred, err := e.inferStruct(name, object)
	if err != nil {
		return nil, err
	}
	e.text = schemas.AppendJSONSchema(e.text[:0], inferred)
	schema, _ := e.sharedSchemas.Get(string(e.text), func() (*schemas.Schema, error) { return inferred, nil })
	return e.fillStruct(schema, object)
}

// infer returns the schema of a JSON node, or nil if the node has none.
func (e *expander) infer(name string, node any) (*schemas.Schema, error) {
	switch node := node.(type) {
	case schemas.Map:
		return e.inferStruct(name, node)
	case []any:
		return e.inferArray(name, node)
	case nil:
		if !e.keepsNulls {
			return nil, nil
		}
	}
	return &schemas.Schema{Type: scalarType(node), Optional: true}, nil
}

func scalarType(node any) schemas.Type {
	switch node.(type) {
	case string:
		return schemas.TypeString
	case bool:
		return schemas.TypeBoolean
	case int32:
		return schemas.TypeInt32
	case int64:
		return schemas.TypeInt64
	case float64:
		return schemas.TypeFloat64
	case nil:
		return schemas.TypeBytes
	default:
		return ""
	}
}

func (e *expander) inferStruct(name string, object schemas.Map) (*schemas.Schema, error) {
	s := &schemas.Schema{Type: schemas.TypeStruct, Optional: true, Name: name}
	prefix := name + "."
	if name == "" {
		prefix = ""
		if e.release.Before(3, 0) {
			prefix = "null."
		}
	}
	for _, member := range object {
		field := e.adjustment.Field(member.Key.(string))
		schema, err := e.infer(prefix+field, member.Value)
		if err != nil {
			return nil, err
		}
		if schema != nil && field == "" {
			return nil, errors.New("a field has no name")
		}
		if schema != nil && (!e.adjustment.Changes() || s.Index(field) < 0) {
			s.Fields = append(s.Fields, schemas.Field{Name: field, Schema: schema})
		}
	}
	return s, nil
}

// inferArray takes the schema of the first element that is not null, and adds the fields that only other elements
// have. It does not check that every element matches the schema, which fill does later.
func (e *expander) inferArray(name string, elements []any) (*schemas.Schema, error) {
	array := &schemas.Schema{Type: schemas.TypeArray, Optional: true, Value: optionalString}
	if len(elements) == 0 {
		if !e.keepsEmptyArrays {
			return nil, nil
		}
		return array, nil
	}
	sample := max(0, slices.IndexFunc(elements, func(node any) bool { return node != nil }))
	_, objects := elements[sample].(schemas.Map)
	early := e.release.Before(2, 3)
	if !objects {
		name = ""
	} else if early {
		for i, node := range elements { // Releases before 2.3 take the schema of the last object.
			if _, ok := node.(schemas.Map); ok {
				sample = i
			}
		}
	}
	var err error
	if array.Value, err = e.infer(name, elements[sample]); array.Value == nil {
		return nil, cmp.Or(err, errUntyped)
	}
	for i, node := range elements {
		if i == sample || scalarType(node) != "" {
			continue
		}
		other, err := e.infer(name, node)
		if err != nil && objects {
			return nil, err
		}
		if objects && !early && !reflect.DeepEqual(array.Value, other) {
			array.Value.Optional = false // Debezium loses the optional flag when it merges schemas.
		}
		merge(array.Value, other)
	}
	return array, nil
}

// merge adds the fields of other to s, at any depth. s must not be shared yet.
func merge(s, other *schemas.Schema) {
	if other == nil || other.Type != s.Type {
		return
	}
	if s.Type == schemas.TypeArray {
		merge(s.Value, other.Value)
	}
	for _, f := range other.Fields {
		switch i := s.Index(f.Name); {
		case i < 0:
			s.Fields = append(s.Fields, f)
		case s.Fields[i].Schema.Type == schemas.TypeBytes: // The field has held only nulls so far.
			s.Fields[i] = f
		default:
			merge(s.Fields[i].Schema, f.Schema)
		}
	}
}

// fill converts a JSON node into a value of the given schema, or fails if the node does not match the schema.
func (e *expander) fill(s *schemas.Schema, node any) (_ any, err error) {
	switch node := node.(type) {
	case nil:
		if s.Optional {
			return nil, nil
		}
	case schemas.Map:
		if s.Type == schemas.TypeStruct {
			return e.fillStruct(s, node)
		}
	case []any:
		if s.Type == schemas.TypeArray {
			for i := 0; i < len(node) && err == nil; i++ {
				node[i], err = e.fill(s.Value, node[i])
			}
			return node, err
		}
	case hugeInteger:
	default:
		if s.Type == scalarType(node) {
			return node, nil
		}
	}
	return nil, errMixed
}

func (e *expander) fillStruct(s *schemas.Schema, object schemas.Map) (_ *schemas.Struct, err error) {
	filled := &schemas.Struct{Schema: s, Values: make([]any, len(s.Fields))}
	for _, member := range object {
		name := member.Key.(string)
		i := s.Index(e.adjustment.Field(name))
		if i < 0 {
			continue
		}
		if filled.Values[i] != nil {
			return nil, fmt.Errorf("two names become %q when adjusted", s.Fields[i].Name)
		}
		if filled.Values[i], err = e.fill(s.Fields[i].Schema, member.Value); err != nil {
			return nil, err
		}
	}
	return filled, nil
}
