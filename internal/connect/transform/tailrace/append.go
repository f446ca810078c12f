// Package tailrace holds the transforms that are Tailrace's own.
package tailrace

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/cache"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform/smt"
	"github.com/tailrace-cdc/tailrace/internal/debezium/column"
	"github.com/tailrace-cdc/tailrace/internal/debezium/event"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// ToAppend is the transform that turns change events into append-only rows.
var ToAppend = smt.Class{
	Name: "tailrace.transforms.ToAppend",
	Note: "Tailrace only. Only a sink connector can use it. " +
		"See [the S3 sink](../guides/s3-sink.md#toappend).",
	ReadsExact: true,
	New: func(c smt.Config) smt.Func {
		if !c.InSink {
			c.Fail("type", "needs each record's offset, which a record has only once it is in a topic").
				WithFix("move it to the sink")
		}
		return new(appender).apply
	},
}

// A row has the envelopeFields, which it copies from the change event, and then the addedFields.
var (
	envelopeFields = []string{"op", "before", "after", "ts_ms"}
	addedFields    = []schemas.Field{
		{Name: "key"}, schemas.Required("partition", schemas.TypeInt32), schemas.Required("offset", schemas.TypeInt64),
		schemas.Optional("table", schemas.TypeString), schemas.Optional("exact", schemas.TypeString),
	}
)

type appender struct {
	layouts  cache.Cache[[2]*schemas.Schema, layout] // keyed by the schemas of the key and the value
	inferred cache.Cache[string, *schemas.Schema]
}

// layout is what the rows of one key schema and one value schema have in common.
type layout struct {
	schema *schemas.Schema
	// types is the value of the row's last field. A JSON file has no schema, so only this field tells a reader of the
	// file a column's scale or unit.
	types schemas.Map
}

var typesField = schemas.Field{Name: "types", Schema: &schemas.Schema{
	Type: schemas.TypeMap, Optional: true, Key: &schemas.Schema{Type: schemas.TypeString}, Value: &schemas.Schema{Type: schemas.TypeString},
}}

func (a *appender) apply(r *record.Record) error {
	if r.Value.Value == nil {
		return smt.ErrDrop
	}
	if _, err := event.Op(r.Value.Value); errors.Is(err, event.ErrMetadataEvent) {
		return smt.ErrDrop
	} else if err != nil {
		return err
	}
	key, err := a.alignKey(r.Value, r.Key)
	if err != nil {
		return err
	}
	exact, err := exactValues(r)
	if err != nil {
		return err
	}
	var fields []schemas.Field
	var values []any
	for _, name := range envelopeFields {
		field, _ := event.Field(r.Value.Value, name)
		fields, values = append(fields, schemas.Field{Name: name, Schema: field.Schema}), append(values, field.Value)
	}
	fields = append(fields, addedFields...)
	values = append(values, key.Value, r.Partition, r.Offset, sourceTable(r.Value.Value), exact)
	if r.Value.Schema == nil {
		row := make(schemas.Map, len(fields))
		for i, f := range fields {
			row[i] = schemas.Entry{Key: f.Name, Value: values[i]}
		}
		r.Value.Value = row
		return nil
	}
	l, err := a.layouts.Get([2]*schemas.Schema{key.Schema, r.Value.Schema}, func() (layout, error) {
		after, _ := event.Field(r.Value.Value, "after")
		fields[len(envelopeFields)].Schema = key.Schema
		return layout{rowSchema(r.Value.Schema.Name, append(fields, typesField)), columnTypes(after.Schema, key.Schema)}, nil
	})
	r.Value = smt.Datum(&schemas.Struct{Schema: l.schema, Values: append(values, l.types)})
	return err
}

// sourceTable returns the SCHEMA.TABLE that a change comes from, or nil if its source block names no table. Each row
// names its table because a routed topic holds the changes of several.
func sourceTable(change any) any {
	block := event.Get[any](change, "source")
	if table := event.Get[string](block, "table"); table != "" {
		return cmp.Or(event.Get[string](block, "schema"), event.Get[string](block, "db")) + "." + table
	}
	return nil
}

// exactValues returns the JSON of the exact-values header, or nil if the record has no such header. The header holds
// the values that Debezium's format cannot represent.
func exactValues(r *record.Record) (any, error) {
	for _, h := range r.Headers {
		if h.Name != envelope.ExactHeader {
			continue
		}
		text, isBytes := h.Value.([]byte)
		if s, isString := h.Value.(string); isString {
			text = []byte(s)
		} else if !isBytes {
			// The header converter has parsed the JSON. If it cannot be written back, ParseExact fails below.
			text, _ = schemas.JSONFormat{KeepNulls: true}.AppendValue(nil, h.Schema, h.Value)
		}
		exact, err := event.ParseExact(text) // The producer's converter may have wrapped the JSON.
		if err == nil {
			text, err = json.Marshal(exact)
		}
		return string(text), err
	}
	return nil, nil
}

// columnTypes returns the type name of each column that is not text. If two structs have the same column, the first
// struct decides.
func columnTypes(structs ...*schemas.Schema) schemas.Map {
	types, seen := schemas.Map{}, map[string]bool{}
	for _, s := range structs {
		if s == nil {
			continue
		}
		for _, f := range s.Fields {
			if name := column.EncodingName(f.Schema); !seen[f.Name] && name != column.TextEncoding {
				types = append(types, schemas.Entry{Key: f.Name, Value: name})
			}
			seen[f.Name] = true
		}
	}
	return types
}

// rowSchema returns the schema of a row. It makes the key optional, because a TRUNCATE event has no key.
func rowSchema(name string, fields []schemas.Field) *schemas.Schema {
	for i, f := range fields {
		if f.Schema == nil {
			fields[i] = schemas.Optional(f.Name, schemas.TypeString)
		} else if f.Name == "key" {
			fields[i].Schema = new(*f.Schema)
			fields[i].Schema.Optional = true
		}
	}
	return &schemas.Schema{Type: schemas.TypeStruct, Name: strings.TrimSuffix(name, "Envelope") + "Append", Fields: fields}
}

// alignKey returns the key with a schema if the value has one, and without a schema if the value has none.
func (a *appender) alignKey(value, key record.Datum) (_ record.Datum, err error) {
	if key.Value == nil || (value.Schema == nil) == (key.Schema == nil) {
		return key, nil
	}
	text, err := schemas.JSONFormat{KeepNulls: true}.AppendValue(nil, key.Schema, key.Value)
	key.Schema = nil
	if err == nil && value.Schema != nil {
		inferred := infer(key.Value)
		key.Schema, err = a.inferred.Get(string(schemas.AppendJSONSchema(nil, inferred)), func() (*schemas.Schema, error) {
			return inferred, nil
		})
	}
	if err == nil {
		key.Value, err = schemas.ParseJSON(key.Schema, text)
	}
	return key, err
}

// infer returns a schema for a schemaless value. A number that fits none of Connect's types gets a string schema,
// under which it then fails to parse.
func infer(v any) *schemas.Schema {
	s := &schemas.Schema{Type: schemas.TypeString, Optional: true}
	switch v := v.(type) {
	case bool:
		s.Type = schemas.TypeBoolean
	case int64:
		s.Type = schemas.TypeInt64
	case float64:
		s.Type = schemas.TypeFloat64
	case schemas.Map:
		s.Type = schemas.TypeStruct
		for _, e := range v {
			s.Fields = append(s.Fields, schemas.Field{Name: smt.Name(e), Schema: infer(e.Value)})
		}
	}
	return s
}
