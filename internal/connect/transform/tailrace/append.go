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

// ToAppend turns a stream of changes into one of rows that are only ever added.
var ToAppend = smt.Class{
	Name:       "tailrace.transforms.ToAppend",
	Note:       "Tailrace's own, for a sink: see [the S3 sink](../guides/s3-sink.md#toappend).",
	ReadsExact: true,
	New: func(c smt.Config) smt.Func {
		if !c.InSink {
			c.Fail("type", "needs each record's offset, which it has only once it is in a topic").WithFix("move it to the sink")
		}
		return new(appender).apply
	},
}

// carried are the fields that a row takes from the envelope. Those of added follow.
var (
	carried = []string{"op", "before", "after", "ts_ms"}
	added   = []schemas.Field{
		{Name: "key"}, schemas.Required("partition", schemas.TypeInt32), schemas.Required("offset", schemas.TypeInt64),
		schemas.Optional("table", schemas.TypeString), schemas.Optional("exact", schemas.TypeString),
	}
)

type appender struct {
	layouts  cache.Cache[[2]*schemas.Schema, layout] // by the schemas of the key and the value
	inferred cache.Cache[string, *schemas.Schema]
}

// layout is what the rows of one key schema and one value schema have in common.
type layout struct {
	schema *schemas.Schema
	// types is the row's last field. A JSON file has no schema, so this alone tells its reader a column's scale or unit.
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
	key, err := a.like(r.Value, r.Key)
	if err != nil {
		return err
	}
	exact, err := exactValues(r)
	if err != nil {
		return err
	}
	var fields []schemas.Field
	var values []any
	for _, name := range carried {
		field, _ := event.Field(r.Value.Value, name)
		fields, values = append(fields, schemas.Field{Name: name, Schema: field.Schema}), append(values, field.Value)
	}
	fields, values = append(fields, added...), append(values, key.Value, r.Partition, r.Offset, sourceTable(r.Value.Value), exact)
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
		fields[len(carried)].Schema = key.Schema
		return layout{rowSchema(r.Value.Schema.Name, append(fields, typesField)), columnTypes(after.Schema, key.Schema)}, nil
	})
	r.Value = smt.Datum(&schemas.Struct{Schema: l.schema, Values: append(values, l.types)})
	return err
}

// sourceTable returns the SCHEMA.TABLE that a change comes from, or nil if its source block names none. A routed topic has several.
func sourceTable(change any) any {
	block := event.Get[any](change, "source")
	if table := event.Get[string](block, "table"); table != "" {
		return cmp.Or(event.Get[string](block, "schema"), event.Get[string](block, "db")) + "." + table
	}
	return nil
}

// exactValues returns the text of the header that has the values which Debezium's format cannot hold, or nil.
func exactValues(r *record.Record) (any, error) {
	for _, h := range r.Headers {
		if h.Name != envelope.ExactHeader {
			continue
		}
		text, isBytes := h.Value.([]byte)
		if s, isString := h.Value.(string); isString {
			text = []byte(s)
		} else if !isBytes { // The header's converter has parsed it. ParseExact refuses what cannot be written again.
			text, _ = schemas.JSONFormat{KeepNulls: true}.AppendValue(nil, h.Schema, h.Value)
		}
		exact, err := event.ParseExact(text) // The producer's converter may have wrapped it.
		if err == nil {
			text, err = json.Marshal(exact)
		}
		return string(text), err
	}
	return nil, nil
}

// columnTypes names the type of each column that is not text. Of two structs that have a column, the first counts.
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

// rowSchema makes the key optional, since a TRUNCATE has none.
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

// like gives a key a schema if the value has one, and takes it away if not.
func (a *appender) like(value, key record.Datum) (_ record.Datum, err error) {
	if key.Value == nil || (value.Schema == nil) == (key.Schema == nil) {
		return key, nil
	}
	text, err := schemas.JSONFormat{KeepNulls: true}.AppendValue(nil, key.Schema, key.Value)
	key.Schema = nil
	if err == nil && value.Schema != nil {
		inferred := infer(key.Value)
		key.Schema, err = a.inferred.Get(string(schemas.AppendJSONSchema(nil, inferred)), func() (*schemas.Schema, error) { return inferred, nil })
	}
	if err == nil {
		key.Value, err = schemas.ParseJSON(key.Schema, text)
	}
	return key, err
}

// infer returns the schema of a value that has none. A number that fits no type of Connect's then fails to parse.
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
