package smt

import (
	"slices"

	"github.com/tailrace-cdc/tailrace/internal/cache"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// BaseSchema returns what Connect's transforms keep of a schema that they rebuild. The result is not optional, and has
// no default and no fields.
func BaseSchema(s *schemas.Schema) *schemas.Schema {
	basics := *s
	basics.Optional, basics.Default, basics.Fields = false, nil, nil
	return &basics
}

// AddFields appends fields to a schema, which must not be shared yet. It fails if two fields would have the same name.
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
	// Rename, if set, returns a field's new name, or "" to drop the field.
	Rename func(name string) string
	Added  []schemas.Field
	Nulls  Nulls

	layouts cache.Cache[*schemas.Schema, layout]
}

// Dropping returns a function for Reshaper.Rename that drops the named fields.
func Dropping(names []string) func(string) string {
	return func(name string) string {
		if slices.Contains(names, name) {
			return ""
		}
		return name
	}
}

// layout is the result of reshaping one schema.
type layout struct {
	schema *schemas.Schema
	// kept holds the old index of each field that remains.
	kept []int
}

// Apply replaces the struct in d with a reshaped copy. It takes a value for each of the Added fields.
func (r *Reshaper) Apply(d *record.Datum, added ...any) error {
	old, err := AsStruct(d.Value)
	if err != nil {
		return err
	}
	to, err := r.layouts.Get(old.Schema, func() (layout, error) { return r.derive(old.Schema) })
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

func (r *Reshaper) derive(old *schemas.Schema) (layout, error) {
	to := layout{schema: BaseSchema(old)}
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
