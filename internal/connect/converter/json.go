package converter

import (
	"context"
	"slices"

	"github.com/tailrace-cdc/tailrace/internal/cache"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/schemas"
)

var jsonClass = properties.Class{
	Name: "org.apache.kafka.connect.json.JsonConverter",
	Definitions: properties.Definitions{
		{Name: "schemas.enable", Kind: properties.Bool, Default: "true"},
		{Name: "decimal.format", Default: "BASE64", Choices: []string{"BASE64", "NUMERIC"}},
		replaceNullsOption,
		{Name: "schemas.cache.size", Support: properties.Ignored},
		{Name: "schema.content", Note: "Used only when reading records."},
	},
}

// jsonConverter is Connect's JsonConverter.
type jsonConverter struct {
	format     schemas.JSONFormat
	nulls      Nulls
	withSchema bool
	frames     cache.Cache[*schemas.Schema, frame]
	jsonReader
}

// frame is the text that goes before and after each payload of one schema.
type frame struct {
	head, tail string
	// verbatim is set if a payload whose decimals are in base64 can go into the frame unchanged.
	verbatim bool
}

func newJSON(settings properties.Values) *jsonConverter {
	nulls := readNulls(settings, replaceNullsOption)
	return &jsonConverter{
		nulls:      nulls,
		withSchema: settings.Bool("schemas.enable"),
		jsonReader: newJSONReader(settings),
		format: schemas.JSONFormat{
			NumericDecimals: settings.Text("decimal.format") == "NUMERIC",
			KeepNulls:       !nulls.Replaced,
		},
	}
}

func (c *jsonConverter) Append(_ context.Context, dst []byte, _ string, d record.Datum) ([]byte, error) {
	// A null that has a schema is not a tombstone, and is written as JSON's null.
	if d.Schema == nil && d.Value == nil {
		return nil, nil
	}
	f, err := c.frame(d.Schema)
	if err != nil {
		return nil, err
	}
	if dst, err = c.format.AppendValue(append(dst, f.head...), d.Schema, d.Value); err != nil {
		return nil, err
	}
	return append(dst, f.tail...), nil
}

func (c *jsonConverter) AppendPayload(dst []byte, s *schemas.Schema, payload []byte) ([]byte, bool) {
	f, err := c.frame(s)
	if err != nil || !f.verbatim {
		return dst, false
	}
	return append(append(append(dst, f.head...), payload...), f.tail...), true
}

func (c *jsonConverter) frame(s *schemas.Schema) (frame, error) {
	return c.frames.Get(s, func() (frame, error) {
		f := frame{verbatim: !c.format.NumericDecimals || !hasDecimal(s)}
		if !c.withSchema {
			return f, nil
		}
		schema, err := c.format.AppendSchema(nil, s)
		f.head, f.tail = `{"schema":`+string(schema)+`,"payload":`, "}"
		return f, err
	})
}

func hasDecimal(s *schemas.Schema) bool {
	return s != nil && (s.Name == schemas.DecimalName || hasDecimal(s.Key) || hasDecimal(s.Value) ||
		slices.ContainsFunc(s.Fields, func(f schemas.Field) bool { return hasDecimal(f.Schema) }))
}

// IsPlainJSON reports whether a converter writes JSON payloads unchanged and without a schema. Such payloads need not
// match their schema.
func IsPlainJSON(c Converter) bool {
	plain, ok := c.(*jsonConverter)
	return ok && !plain.withSchema && !plain.format.NumericDecimals
}

// FillsDefaults reports whether a converter writes JSON with each field's default in place of a null.
func FillsDefaults(c Converter) bool {
	plain, ok := c.(*jsonConverter)
	return ok && !plain.format.KeepNulls
}
