package kafka

import (
	"github.com/tailrace-cdc/tailrace/internal/cache"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform/smt"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/schemas"
)

var extractField = smt.Class{
	Name:        javaPackage + "ExtractField",
	Sides:       smt.KeyOrValue,
	Definitions: properties.Definitions{{Name: "field", Required: true}, syntaxOption, smt.NullOption},
	New: func(c smt.Config) smt.Func {
		name, nulls := c.Text("field"), c.Nulls()
		field := path(c, "field", name)
		return func(r *record.Record) (err error) {
			d := c.Side.Of(r)
			var extracted record.Datum
			if extracted.Value, err = field.Value(d.Value, nulls); err != nil {
				return err
			}
			if d.Schema != nil {
				if extracted.Schema = field.Schema(d.Schema); extracted.Schema == nil {
					return smt.MissingFieldError(c.Key("field"), name, d.Schema)
				}
			}
			*d = extracted
			return nil
		}
	},
}

var hoistField = smt.Class{
	Name:        javaPackage + "HoistField",
	Sides:       smt.KeyOrValue,
	Definitions: properties.Definitions{{Name: "field", Required: true}},
	New: func(c smt.Config) smt.Func {
		name := c.Text("field")
		var wrappers cache.Cache[*schemas.Schema, *schemas.Schema]
		return func(r *record.Record) error {
			d := c.Side.Of(r)
			if d.Schema == nil {
				d.Value = schemas.Map{{Key: name, Value: d.Value}}
				return nil
			}
			wrapper, err := wrappers.Get(d.Schema, func() (*schemas.Schema, error) {
				return &schemas.Schema{Type: schemas.TypeStruct, Fields: []schemas.Field{{Name: name, Schema: d.Schema}}}, nil
			})
			*d = smt.Datum(&schemas.Struct{Schema: wrapper, Values: []any{d.Value}})
			return err
		}
	},
}
