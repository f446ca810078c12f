package kafka

import (
	"cmp"

	"github.com/tailrace-cdc/tailrace/internal/cache"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform/smt"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/schemas"
)

var setSchemaMetadata = smt.Class{
	Name:        javaPackage + "SetSchemaMetadata",
	Sides:       smt.KeyOrValue,
	Definitions: properties.Definitions{{Name: "schema.name"}, {Name: "schema.version", Kind: properties.Int}, smt.NullOption},
	New: func(c smt.Config) smt.Func {
		name, version, nulls := c.Text("schema.name"), 0, c.Nulls()
		if c.Has("schema.version") {
			version = c.AtLeast("schema.version", 1)
		} else if name == "" {
			c.Fail("schema.name", "is not set, nor is %s", c.Key("schema.version")).WithFix("set one")
		}
		var derived cache.Cache[*schemas.Schema, *schemas.Schema]
		return func(r *record.Record) (err error) {
			d := c.Side.Of(r)
			if d.Schema == nil {
				if d.Value == nil {
					return nil
				}
				return check.Errorf("the record has no schema to name").WithFix("limit the transform with a predicate")
			}
			d.Schema, err = derived.Get(d.Schema, func() (*schemas.Schema, error) {
				s := *d.Schema
				s.Name, s.Version = cmp.Or(name, s.Name), cmp.Or(version, s.Version)
				return &s, nil
			})
			if s, ok := d.Value.(*schemas.Struct); ok {
				d.Value = nulls.Copy(s, d.Schema)
			}
			return err
		}
	},
}
