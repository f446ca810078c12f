package kafka

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/cache"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform/smt"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/schemas"
)

var cast = smt.Class{
	Name:        javaPackage + "Cast",
	Sides:       smt.KeyOrValue,
	Definitions: properties.Definitions{{Name: "spec", Kind: properties.List, Required: true}, smt.NullOption},
	New: func(c smt.Config) smt.Func {
		types := castSpec(c)
		editor := fieldEditor{
			names: slices.Sorted(maps.Keys(types)),
			nulls: c.Nulls(),
			value: func(name string, d record.Datum) (any, error) { return castValue(d, types[name]) },
			schema: func(name string, old *schemas.Schema) (*schemas.Schema, error) {
				return castSchema(&schemas.Schema{}, old, types[name])
			},
		}
		apply := editor.apply
		if to, whole := types[""]; whole {
			apply = castWhole(to)
		}
		return func(r *record.Record) error {
			if d := c.Side.Of(r); d.Value != nil {
				return apply(d)
			}
			return nil
		}
	},
}

var castTypes = map[string]schemas.Type{
	"int8": schemas.TypeInt8, "int16": schemas.TypeInt16, "int32": schemas.TypeInt32, "int64": schemas.TypeInt64,
	"float32": schemas.TypeFloat32, "float64": schemas.TypeFloat64, "boolean": schemas.TypeBoolean, "string": schemas.TypeString,
}

// castSpec returns the new type of each field. The name "" stands for the whole key or value.
func castSpec(c smt.Config) map[string]schemas.Type {
	types := map[string]schemas.Type{}
	spec := c.List("spec")
	for _, item := range spec {
		field, name, named := strings.Cut(item, ":")
		if !named {
			field, name = "", item
		}
		to, known := castTypes[strings.ToLower(strings.TrimSpace(name))]
		switch {
		case !known:
			c.Fail("spec", "has the item %.80q", item).
				WithFix("write field:type, with a type from %s", strings.Join(slices.Sorted(maps.Keys(castTypes)), ", "))
		case !named && len(spec) > 1:
			c.Fail("spec", "casts the whole key or value to %s, but has other items too", name).
				WithFix("write field:type for each item")
		}
		types[strings.TrimSpace(field)] = to
	}
	return types
}

func castWhole(to schemas.Type) func(*record.Datum) error {
	var derived cache.Cache[*schemas.Schema, *schemas.Schema]
	return func(d *record.Datum) (err error) {
		old := *d
		if d.Value, err = castValue(old, to); err == nil && old.Schema != nil {
			d.Schema, err = derived.Get(old.Schema, func() (*schemas.Schema, error) {
				return castSchema(smt.BaseSchema(old.Schema), old.Schema, to)
			})
		}
		return err
	}
}

// castSchema gives s the new type, and the optionality and the converted default of the old schema.
func castSchema(s, old *schemas.Schema, to schemas.Type) (_ *schemas.Schema, err error) {
	s.Type, s.Optional = to, old.Optional
	if old.Default != nil {
		s.Default, err = castValue(record.Datum{Schema: old, Value: old.Default}, to)
	}
	return s, err
}

func castValue(d record.Datum, to schemas.Type) (any, error) {
	var number any
	switch v := d.Value.(type) {
	case []any, schemas.Map, *schemas.Struct:
		return nil, check.Errorf("%s cannot be cast", smt.Describe(v)).WithFix("name only plain fields in spec")
	case string:
		return castString(v, to)
	case bool:
		number = int64(0)
		if v {
			number = int64(1)
		}
	case int8, int16, int32, int64:
		number = reflect.ValueOf(v).Int()
	case float32:
		number = float64(v)
	case float64, schemas.Decimal:
		number = v
	case time.Time:
		number = v.UnixMilli()
		if d.Schema != nil && d.Schema.Name == schemas.DateName {
			number = v.UnixMilli() / day.Milliseconds()
		}
	}
	switch {
	case to == schemas.TypeString:
		return string(schemas.AppendHeaderText(nil, d.Schema, d.Value)), nil
	case number == nil:
		return nil, check.Errorf("%s cannot be cast to %s", smt.Describe(d.Value), to).WithFix("cast to string")
	default:
		return castNumber(number, to), nil
	}
}

// floatText matches the text that Java parses as a float, except for hexadecimal.
var floatText = regexp.MustCompile(`^[\x00- ]*(?:[+-]?(NaN)|([+-]?Infinity)|([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)[fFdD]?)[\x00- ]*$`)

var bitSizes = map[schemas.Type]int{
	schemas.TypeInt8: 8, schemas.TypeInt16: 16, schemas.TypeInt32: 32, schemas.TypeInt64: 64,
	schemas.TypeFloat32: 32, schemas.TypeFloat64: 64,
}

func castString(text string, to schemas.Type) (any, error) {
	switch to {
	case schemas.TypeString:
		return text, nil
	case schemas.TypeBoolean:
		return strings.EqualFold(text, "true"), nil
	case schemas.TypeFloat32, schemas.TypeFloat64:
		if m := floatText.FindStringSubmatch(text); m != nil {
			f, _ := strconv.ParseFloat(m[1]+m[2]+m[3], bitSizes[to]) // An overflow gives infinity, as in Java.
			return castNumber(f, to), nil
		}
	default:
		if n, err := strconv.ParseInt(text, 10, bitSizes[to]); err == nil {
			return castNumber(n, to), nil
		}
	}
	return nil, check.Errorf("the text is not a number that fits %s", to).
		WithFix("choose a wider type in spec, or leave it a string")
}
