package envelope

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/tailrace-cdc/tailrace/schemas"
)

// A field is a column as it appears in records.
type field struct {
	codec
	FieldOptions
	member string // `"name":`
	// unknown is the JSON for a value of an old row that the log does not have.
	unknown string
	// null is the JSON that a row has for a NULL.
	null string
	// exactText returns a value's text as an ExactHeader has it.
	exactText func(text []byte) []byte
}

func newField(column *Column, inKey bool, style *EncoderOptions, opts FieldOptions) field {
	f := field{codec: style.codecFor(column.Type, column.Hints), FieldOptions: opts, unknown: "null", null: "null"}
	f.usePlainMoney(column)
	if !style.NoResidue {
		f.limitExactness(column, style)
	}
	f.Name = cmp.Or(f.Name, column.Name)
	f.member, f.schema.Doc = quote(f.Name)+":", cmp.Or(column.Hints.Doc, f.schema.Doc)
	// Debezium leaves a column of an unmapped type out of the key too, and so gives different rows the same key.
	shown := style.knows(column.Hints.Format) || style.KeepUnknown || inKey
	f.Hidden = f.Hidden || !shown

	if column.Hints.Required {
		f.unknown = f.zero
	} else {
		f.schema.Optional = true
	}
	read := f.schema.Type != schemas.TypeStruct && (column.Hints.Format != Enum || style.Release.Since(2, 7))
	if given := column.Hints.Default; given.State == Present && read {
		if value, outcome := f.encode(nil, given.Text); outcome != lost {
			f.setDefault(value, column.Hints.Required, style.ReplaceNulls)
		}
	}
	return f
}

// usePlainMoney makes the field write the amounts of money in its column as plain numbers. A connector receives the
// amounts as Postgres prints them.
func (f *field) usePlainMoney(column *Column) {
	amounts := Type{Scale: column.Hints.Size}
	switch {
	case column.Hints.Format == Money && column.Type.Array:
		amounts.Money = ArrayOf(Amount)
		f.exactText = amounts.PlainMoney
	case column.Hints.Format == Money:
		f.exactText = amounts.PlainMoney
	case column.Type.Money != "":
		encode, plain := f.encode, column.Type.PlainMoney
		f.encode = func(dst, text []byte) ([]byte, fidelity) { return encode(dst, plain(text)) }
		f.exactText = plain
	default:
		f.exactText = func(text []byte) []byte { return text }
	}
}

// limitExactness makes the field call a value exact only if a Decoder restores it. A Decoder knows no Style, so it reads
// only the fields that the zero Style would have written in the same way.
func (f *field) limitExactness(column *Column, style *EncoderOptions) {
	encode, decoded := f.encode, new(Style).codecFor(column.Type, column.Hints).schema
	switch {
	case f.schema.Type != decoded.Type || f.schema.Name != decoded.Name || (style.KeepUnknown && !style.knows(column.Hints.Format)):
		f.encode = func(dst, text []byte) ([]byte, fidelity) {
			dst, outcome := encode(dst, text)
			return dst, max(outcome, mapped)
		}
	case style.BinaryFloats && (decoded.Type == schemas.TypeFloat32 || decoded.Type == schemas.TypeFloat64):
		var reprinted []byte
		f.encode = func(dst, text []byte) ([]byte, fidelity) {
			out, outcome := encode(dst, text)
			number, err := schemas.ParseJSON(&decoded, out[len(dst):])
			if err == nil {
				reprinted, err = schemas.JSONFormat{}.AppendValue(reprinted[:0], &decoded, number)
			}
			return out, max(outcome, exactIf(err == nil && bytes.Equal(reprinted, out[len(dst):])))
		}
	}
}

func (f *field) setDefault(value []byte, required, replaceNulls bool) {
	f.schema.Default, _ = schemas.ParseJSON(&f.schema, value)
	switch {
	case f.schema.Default == nil:
	case required:
		f.unknown = string(value)
	case replaceNulls:
		f.null = string(value)
	}
}

func (f *field) inKey() schemas.Field { return schemas.Field{Name: f.Name, Schema: &f.schema} }

func (f *field) inRow() schemas.Field {
	schema := f.schema
	schema.Parameters = slices.Concat(schema.Parameters, f.Parameters)
	return schemas.Field{Name: f.Name, Schema: &schema}
}

// Loss is a value that a record could not carry. The record has a null in its place.
type Loss struct {
	Column int
	// Absent is set if the source left the value out, and no placeholder fits its schema.
	Absent bool
	// Misleading is set if the record cannot be used, because the field's schema forbids a null, a reader would take
	// the null for the field's default, or the field is part of the key.
	Misleading bool
}
