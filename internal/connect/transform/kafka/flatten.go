package kafka

import (
	"github.com/tailrace-cdc/tailrace/internal/cache"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform/smt"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/schemas"
)

var flatten = smt.Class{
	Name:        javaPackage + "Flatten",
	Sides:       smt.KeyOrValue,
	Definitions: properties.Definitions{{Name: "delimiter", Default: "."}, smt.NullOption},
	New: func(c smt.Config) smt.Func {
		f := flattener{delimiter: c.Text("delimiter"), nulls: c.Nulls()}
		return func(r *record.Record) error { return f.apply(c.Side.Of(r)) }
	},
}

type flattener struct {
	delimiter string
	nulls     smt.Nulls
	derived   cache.Cache[*schemas.Schema, *schemas.Schema]
}

func (f *flattener) apply(d *record.Datum) error {
	if d.Value == nil {
		return nil
	}
	if d.Schema == nil {
		nested, err := smt.AsMap(d.Value)
		d.Value = f.putEntries(schemas.Map{}, "", nested)
		return err
	}
	nested, err := smt.AsStruct(d.Value)
	if err != nil {
		return err
	}
	schema, err := f.derived.Get(d.Schema, func() (*schemas.Schema, error) {
		flat := smt.BaseSchema(d.Schema)
		return flat, f.addFields(flat, "", *d.Schema)
	})
	if err == nil {
		flat := &schemas.Struct{Schema: schema, Values: make([]any, 0, len(schema.Fields))}
		f.addLeaves(flat, d.Schema, nested)
		*d = smt.Datum(flat)
	}
	return err
}

func (f *flattener) join(prefix, name string) string {
	if prefix == "" {
		return name
	}
	return prefix + f.delimiter + name
}

// addFields adds the leaf fields of a struct's schema to flat. A leaf is optional if its parent is, and a leaf with no
// default takes one from its parent's default.
func (f *flattener) addFields(flat *schemas.Schema, prefix string, parent schemas.Schema) (err error) {
	defaults, _ := parent.Default.(*schemas.Struct)
	for i, field := range parent.Fields {
		name, schema := f.join(prefix, field.Name), *field.Schema
		schema.Optional = schema.Optional || parent.Optional
		if schema.Default == nil && defaults != nil {
			schema.Default = defaults.Values[i]
		}
		switch schema.Type {
		case schemas.TypeStruct:
			err = f.addFields(flat, name, schema)
		case schemas.TypeMap:
			err = check.Errorf("field %q is a map, which cannot be flattened", name).WithFix("drop it, or set hstore.handling.mode=json")
		default:
			err = smt.AddFields(flat, schemas.Field{Name: name, Schema: &schema})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addLeaves appends the leaf values of a struct to flat. If the struct is null, each of its leaves is null.
func (f *flattener) addLeaves(flat *schemas.Struct, schema *schemas.Schema, s *schemas.Struct) {
	for i, field := range schema.Fields {
		var v any
		if s != nil {
			v = f.nulls.At(s, i)
		}
		if nested, _ := v.(*schemas.Struct); field.Schema.Type == schemas.TypeStruct {
			f.addLeaves(flat, field.Schema, nested)
		} else {
			flat.CopyExact(flat.Schema.Fields[len(flat.Values)].Name, s, field.Name)
			flat.Values = append(flat.Values, v)
		}
	}
}

// putEntries adds the leaf entries of a schemaless map to flat.
func (f *flattener) putEntries(flat schemas.Map, prefix string, m schemas.Map) schemas.Map {
	for _, e := range m {
		name := f.join(prefix, smt.Name(e))
		if nested, ok := e.Value.(schemas.Map); ok {
			flat = f.putEntries(flat, name, nested)
		} else {
			flat = smt.Put(flat, name, e.Value)
		}
	}
	return flat
}
