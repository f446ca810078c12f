package kafka

import (
	"math/big"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform/smt"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/schemas"
)

var maskField = smt.Class{
	Name:  javaPackage + "MaskField",
	Sides: smt.KeyOrValue,
	Definitions: properties.Definitions{
		{Name: "fields", Kind: properties.List, Required: true},
		{Name: "replacement"},
		smt.NullOption,
	},
	New: func(c smt.Config) smt.Func {
		editor := fieldEditor{names: c.List("fields"), nulls: c.Nulls(), value: emptyValue}
		if text := c.Text("replacement"); text != "" {
			editor.value = replacer(text)
		}
		return func(r *record.Record) error {
			d := c.Side.Of(r)
			if d.Value == nil {
				return smt.ErrNull
			}
			return editor.apply(d)
		}
	},
}

// emptyValue returns the zero or empty value of a field's type, which is the mask if no replacement is set.
func emptyValue(_ string, d record.Datum) (any, error) {
	zero := schemas.Decimal{Unscaled: new(big.Int)}
	switch d.Value.(type) {
	case bool:
		return false, nil
	case string:
		return "", nil
	case time.Time:
		return time.UnixMilli(0).UTC(), nil
	case []any:
		return []any{}, nil
	case schemas.Map:
		return schemas.Map{}, nil
	}
	if masked := numberLike(d.Value, zero); masked != nil {
		return masked, nil
	}
	return nil, check.Errorf("%s cannot be masked", smt.Describe(d.Value)).
		WithFix("drop the field with ReplaceField or column.exclude.list")
}

// replacer returns a function that masks a string or a number with the replacement text.
func replacer(text string) func(string, record.Datum) (any, error) {
	number, numeric := parseDecimal(text)
	return func(_ string, d record.Datum) (any, error) {
		if _, ok := d.Value.(string); ok {
			return text, nil
		}
		if numeric {
			if masked := numberLike(d.Value, number); masked != nil {
				return masked, nil
			}
		}
		return nil, check.Errorf("%.80q cannot replace %s", text, smt.Describe(d.Value)).
			WithFix("mask the field in a transform of its own, with no replacement")
	}
}

// numberLike converts n to the type of model. It returns nil if model is not a number.
func numberLike(model any, n schemas.Decimal) any {
	switch model.(type) {
	case int8:
		return castNumber(n, schemas.TypeInt8)
	case int16:
		return castNumber(n, schemas.TypeInt16)
	case int32:
		return castNumber(n, schemas.TypeInt32)
	case int64:
		return castNumber(n, schemas.TypeInt64)
	case float32:
		return float32(floatOf(n, 64))
	case float64:
		return floatOf(n, 64)
	case schemas.Decimal:
		return n
	default:
		return nil
	}
}
