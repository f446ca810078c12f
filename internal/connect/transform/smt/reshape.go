package smt

import (
	"slices"

	"github.com/tailrace-cdc/tailrace/internal/cache"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// Basics returns what Connect's transforms keep of a schema that they rebuild.
// It is not optional, and has neither default nor fields.
func Basics(s *schemas.Schema) *schemas.Schema {
	basics := *s
	basics.Optional, basics.Default, basics.Fields = false, nil, nil
	return &basics
}

// AddFields extends a schema that is not yet in use.
func AddFields(s *schemas.Schema, fields ...schemas.Field) error {
	for _, f := range fields {
		if s.Index(f.Name) >= 0 {
			return check.Errorf("two fields would be named %q", f.Name).WithFix("give one of them another name")
		}
		s.Fields = append(s.Fields, f)
	}
	return nil
}

// Reshaper drops, renames and adds fields. It derives each schema once.
type Reshaper struct {
	// Rename, if set, returns a field's new name, or "" to drop it.
	Rename func(name string) string
	Added  []schemas.Field
	Nulls  Nulls

	shapes cache.Cache[*schemas.Schema, shape]
}

// Dropping returns a Reshaper's Rename that drops the named fields.
func Dropping(names []string) func(string) string {
	return func(name string) string {
		if slices.Contains(names, name) {
			return ""
		}
		return name
	}
}

type shape struct {
	schema *schemas.Schema
	// kept are the old positions of the fields that remain.
	kept []int
}

// Apply reshapes a struct. It takes a value for each of the Added fields.
func (r *Reshaper) Apply(d *record.Datum, added ...any) error {
	old, err := AsStruct(d.Value)
	if err != nil {
		return err
	}
	to, err := r.shapes.Get(old.Schema, func() (shape, error) { return r.derive(old.Schema) })
	if err != nil {
		return err
	}
	reshaped := &schemas.Struct{Schema: to.schema, Values: make([]any, len(to.kept), len(to.schema.Fields))}
	for i, from := range to.kept {
		reshaped.Values[i] = r.Nulls.At(old, from)
		reshaped.CopyExact(to.schema.Fields[i].Name, old, old.Schema.Fields[from].Name)
	}
	reshaped.Values = append(reshaped.Values, added...)
	*d = Datum(reshaped)
	return nil
}

func (r *Reshaper) derive(old *schemas.Schema) (shape, error) {
	to := shape{schema: Basics(old)}
	var fields []schemas.Field
	for i, f := range old.Fields {
		if r.Rename != nil {
			if f.Name = r.Rename(f.Name); f.Name == "" {
				continue
			}
		}
		fields, to.kept = append(fields, f), append(to.kept, i)
	}
	return to, AddFields(to.schema, append(fields, r.Added...)...)
}
