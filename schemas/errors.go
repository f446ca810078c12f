package schemas

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

var errRequired = errors.New("is null, but its schema is not optional")

// A fieldError says where in a value something is wrong. It never quotes the
// value, which may be confidential.
type fieldError struct {
	path  string
	cause error
}

func (e *fieldError) Error() string {
	return "field " + strings.TrimPrefix(e.path, ".") + ": " + e.cause.Error()
}

func (e *fieldError) Unwrap() error { return e.cause }

func inField(name string, err error) error { return within("."+name, err) }

func inElement(i int, err error) error { return within("["+strconv.Itoa(i)+"]", err) }

// within prepends a step to the path of an error as it leaves a nested value. Of a long path it keeps only the start.
func within(step string, err error) error {
	const maxPathBytes = 500
	if inner, ok := errors.AsType[*fieldError](err); ok {
		step, err = step+inner.path, inner.cause
	}
	if len(step) > maxPathBytes {
		step = strings.ToValidUTF8(step[:maxPathBytes], "") + "..."
	}
	return &fieldError{step, err}
}

// typeMismatch returns the error for a value whose type does not match its schema.
func typeMismatch(s *Schema, v any) error {
	if s == nil {
		return fmt.Errorf("a value of type %T cannot be written without a schema", v)
	}
	return fmt.Errorf("holds a value of type %T, but its schema says %s", v, describe(s))
}

func describe(s *Schema) string {
	if s.Name == "" {
		return string(s.Type)
	}
	return string(s.Type) + " " + s.Name
}

// fits reports whether a struct has the fields of a schema, which need not be its own.
func (v *Struct) fits(s *Schema) bool {
	if len(v.Values) != len(s.Fields) {
		return false
	}
	if v.Schema == s {
		return true
	}
	for i, f := range v.Schema.Fields {
		if f.Name != s.Fields[i].Name {
			return false
		}
	}
	return true
}
