package kafka

import (
	"fmt"
	"slices"

	"github.com/tailrace-cdc/tailrace/internal/cache"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform/smt"
	"github.com/tailrace-cdc/tailrace/internal/java"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// fieldEditor changes the values of the named fields, and optionally their types.
type fieldEditor struct {
	names []string
	nulls smt.Nulls
	// value converts a field's value, which is never null. The datum's schema may be nil.
	value func(name string, d record.Datum) (any, error)
	// schema returns a field's new schema. If the function is nil, the struct keeps its schema.
	schema func(name string, old *schemas.Schema) (*schemas.Schema, error)

	derived cache.Cache[*schemas.Schema, *schemas.Schema]
}

// apply edits a key or a value. It changes the schema even if the value is null.
func (e *fieldEditor) apply(d *record.Datum) error {
	if d.Schema == nil {
		return e.editMap(d)
	}
	schema, err := e.derived.Get(d.Schema, func() (*schemas.Schema, error) { return e.derive(d.Schema) })
	if err != nil || d.Value == nil {
		d.Schema = schema
		return err
	}
	old, err := smt.AsStruct(d.Value)
	if err != nil {
		return err
	}
	edited := e.nulls.Copy(old, schema)
	for i, f := range old.Schema.Fields {
		if slices.Contains(e.names, f.Name) {
			delete(edited.Exact, f.Name) // The exact text would reveal a masked value.
			if edited.Values[i], err = e.convert(f.Name, f.Schema, edited.Values[i]); err != nil {
				return err
			}
		}
	}
	*d = smt.Datum(edited)
	return nil
}

func (e *fieldEditor) derive(old *schemas.Schema) (_ *schemas.Schema, err error) {
	if e.schema == nil {
		return old, nil
	}
	derived := smt.BaseSchema(old)
	derived.Optional, derived.Fields = old.Optional, slices.Clone(old.Fields)
	for i, f := range old.Fields {
		if slices.Contains(e.names, f.Name) {
			if derived.Fields[i].Schema, err = e.schema(f.Name, f.Schema); err != nil {
				return nil, fmt.Errorf("field %q: %w", f.Name, err)
			}
		}
	}
	return derived, nil
}

// editMap edits a schemaless value. It adds a null for each name that the map lacks, as Connect does.
func (e *fieldEditor) editMap(d *record.Datum) error {
	if d.Value == nil {
		return nil
	}
	old, err := smt.AsMap(d.Value)
	if err != nil {
		return err
	}
	changes := make([]schemas.Entry, len(e.names))
	for i, name := range e.names {
		changes[i].Key = name
		if changes[i].Value, err = e.convert(name, nil, smt.Get(old, name)); err != nil {
			return err
		}
	}
	java.HashOrder(changes, smt.Name)
	d.Value = smt.With(old, changes...)
	return nil
}

func (e *fieldEditor) convert(name string, s *schemas.Schema, v any) (any, error) {
	if v == nil {
		return nil, nil
	}
	v, err := e.value(name, record.Datum{Schema: s, Value: v})
	if err != nil {
		return nil, fmt.Errorf("field %q: %w", name, err)
	}
	return v, nil
}
