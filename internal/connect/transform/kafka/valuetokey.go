package kafka

import (
	"slices"

	"github.com/tailrace-cdc/tailrace/internal/cache"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform/smt"
	"github.com/tailrace-cdc/tailrace/internal/java"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/schemas"
)

var valueToKey = smt.Class{
	Name:        javaPackage + "ValueToKey",
	Definitions: properties.Definitions{{Name: "fields", Kind: properties.List, Required: true}, syntaxOption, smt.NullOption},
	New: func(c smt.Config) smt.Func {
		k := keyMaker{option: c.Key("fields"), nulls: c.Nulls()}
		for _, name := range c.List("fields") {
			if !slices.Contains(k.names, name) {
				k.names, k.paths = append(k.names, name), append(k.paths, path(c, "fields", name))
			}
		}
		return k.apply
	},
}

type keyMaker struct {
	option string
	names  []string
	paths  []smt.Path
	nulls  smt.Nulls
	keys   cache.Cache[*schemas.Schema, *schemas.Schema]
}

func (k *keyMaker) apply(r *record.Record) (err error) {
	if r.Value.Value == nil {
		return smt.ErrNull
	}
	values := make([]any, len(k.paths))
	for i, field := range k.paths {
		if values[i], err = field.Value(r.Value.Value, k.nulls); err != nil {
			return err
		}
	}
	if r.Value.Schema == nil {
		key := make(schemas.Map, len(values))
		for i, name := range k.names {
			key[i] = schemas.Entry{Key: name, Value: values[i]}
		}
		java.SizedHashOrder(key, len(key), smt.Name)
		r.Key = record.Datum{Value: key}
		return nil
	}
	schema, err := k.keys.Get(r.Value.Schema, func() (*schemas.Schema, error) { return k.derive(r.Value.Schema) })
	if err == nil {
		r.Key = smt.Datum(&schemas.Struct{Schema: schema, Values: values})
	}
	return err
}

func (k *keyMaker) derive(value *schemas.Schema) (*schemas.Schema, error) {
	key := &schemas.Schema{Type: schemas.TypeStruct}
	for i, name := range k.names {
		field := k.paths[i].Schema(value)
		if field == nil {
			return nil, smt.MissingFieldError(k.option, name, value)
		}
		key.Fields = append(key.Fields, schemas.Field{Name: name, Schema: field})
	}
	return key, nil
}
