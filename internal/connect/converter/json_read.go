package converter

import (
	"bytes"
	"context"
	"errors"
	"io"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"github.com/tailrace-cdc/tailrace/internal/cache"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// jsonReader reads JSON, with or without an embedded schema. It keeps a null, where Connect's JsonConverter would put
// the field's default in its place.
type jsonReader struct {
	// schemaAllowed is set if a record may embed its schema, and schemaRequired if it must.
	schemaAllowed, schemaRequired bool
	// fixedSchema is the schema from schema.content, for payloads that embed none. It may be nil.
	fixedSchema *schemas.Schema

	parsedSchemas cache.Cache[string, *schemas.Schema]
	// last is the schema that was read most recently, with the text that precedes its payloads. It saves parsing and
	// hashing the schema again, which makes up most of a record.
	last struct {
		head   []byte
		schema *schemas.Schema
	}
}

func newJSONReader(settings properties.Values) (r jsonReader) {
	content := settings.Text("schema.content")
	if !settings.Bool("schemas.enable") || content == "" {
		return jsonReader{schemaAllowed: settings.Bool("schemas.enable"), schemaRequired: settings.Bool("schemas.enable")}
	}
	var err error
	if r.fixedSchema, err = schemas.ParseJSONSchema([]byte(content)); err != nil {
		settings.Fail("schema.content", "is not one of Connect's schemas: %w", err)
	}
	return r
}

func (r *jsonReader) Read(_ context.Context, data []byte) (d record.Datum, err error) {
	switch {
	case len(data) == 0:
		return d, nil
	case data[0] == 0:
		return record.Datum{}, unreadable("it is not JSON, and starts as Avro does").WithFix("use AvroConverter")
	case !utf8.Valid(data):
		return record.Datum{}, unreadable("it is not JSON in UTF-8")
	}
	if d, known := r.readWithLastSchema(data); known {
		return d, nil
	}
	var schema, payload []byte
	if r.schemaAllowed {
		schema, payload = unframe(data)
	}
	switch {
	case schema != nil:
		d.Schema, err = r.parsedSchemas.Get(string(schema), func() (*schemas.Schema, error) {
			return schemas.ParseJSONSchema(schema)
		})
		if err != nil {
			return record.Datum{}, unreadable("its schema: %v", err)
		}
		r.last.head = append(append(append(r.last.head[:0], `{"schema":`...), schema...), `,"payload":`...)
		r.last.schema = d.Schema
	case r.schemaRequired && jx.Valid(data):
		return record.Datum{}, unreadable(`it is not an object of just "schema" and "payload"`).
			WithFix("for plain JSON, set schemas.enable=false")
	default:
		d.Schema, payload = r.fixedSchema, data
	}
	if d.Value, err = schemas.ParseJSON(d.Schema, payload); err != nil && !jx.Valid(data) {
		return record.Datum{}, unreadable("it is not JSON, or is nested more than 10,000 deep")
	} else if err != nil {
		return record.Datum{}, unreadable("%v", err)
	}
	return d, nil
}

// readWithLastSchema is the fast path for a record that embeds the most recent schema. It reports false for any other
// record, and for one whose payload does not parse.
func (r *jsonReader) readWithLastSchema(data []byte) (_ record.Datum, ok bool) {
	rest, ok := bytes.CutPrefix(data, r.last.head)
	if !ok || r.last.head == nil || !bytes.HasSuffix(rest, []byte("}")) {
		return record.Datum{}, false
	}
	value, err := schemas.ParseJSON(r.last.schema, rest[:len(rest)-1])
	return record.Datum{Schema: r.last.schema, Value: value}, err == nil
}

// unframe splits a JSON object that has only the members "schema" and "payload". It returns nils for any other data.
func unframe(data []byte) (schema, payload []byte) {
	d := jx.DecodeBytes(data)
	err := d.ObjBytes(func(d *jx.Decoder, name []byte) (err error) {
		switch string(name) {
		case "schema":
			schema, err = d.Raw()
		case "payload":
			payload, err = d.Raw()
		default:
			err = errors.ErrUnsupported
		}
		return err
	})
	if err != nil || schema == nil || payload == nil || !errors.Is(d.Skip(), io.EOF) {
		return nil, nil
	}
	return schema, payload
}
