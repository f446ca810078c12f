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

// jsonReader leaves a null as it is, where Connect's would put the field's default in its place.
type jsonReader struct {
	// mayFrame is set if a schema can come with the payload, and mustFrame if one has to.
	mayFrame, mustFrame bool
	// given is the schema of payloads that come without one.
	given *schemas.Schema

	known cache.Cache[string, *schemas.Schema]
	// last spares the parsing and hashing of a schema, which is most of a record.
	last struct {
		head   []byte
		schema *schemas.Schema
	}
}

func newJSONReader(settings properties.Values) (r jsonReader) {
	content := settings.Text("schema.content")
	if !settings.Bool("schemas.enable") || content == "" {
		return jsonReader{mayFrame: settings.Bool("schemas.enable"), mustFrame: settings.Bool("schemas.enable")}
	}
	var err error
	if r.given, err = schemas.ParseJSONSchema([]byte(content)); err != nil {
		settings.Fail("schema.content", "is not one of Connect's schemas: %w", err)
	}
	return r
}

func (r *jsonReader) Read(_ context.Context, data []byte) (d record.Datum, err error) {
	switch {
	case len(data) == 0:
		return d, nil
	case data[0] == 0:
		return unreadable("it is not JSON, and starts as Avro does; use AvroConverter")
	case !utf8.Valid(data):
		return unreadable("it is not JSON in UTF-8")
	}
	if d, known := r.readLikeLast(data); known {
		return d, nil
	}
	var schema, payload []byte
	if r.mayFrame {
		schema, payload = unframe(data)
	}
	switch {
	case schema != nil:
		if d.Schema, err = r.known.Get(string(schema), func() (*schemas.Schema, error) { return schemas.ParseJSONSchema(schema) }); err != nil {
			return unreadable("its schema: %v", err)
		}
		r.last.head, r.last.schema = append(append(append(r.last.head[:0], `{"schema":`...), schema...), `,"payload":`...), d.Schema
	case r.mustFrame && jx.Valid(data):
		return unreadable(`it is not an object of just "schema" and "payload"; for plain JSON, set schemas.enable=false`)
	default:
		d.Schema, payload = r.given, data
	}
	if d.Value, err = schemas.ParseJSON(d.Schema, payload); err != nil && !jx.Valid(data) {
		return unreadable("it is not JSON, or is nested more than 10,000 deep")
	} else if err != nil {
		return unreadable("%v", err)
	}
	return d, nil
}

func (r *jsonReader) readLikeLast(data []byte) (_ record.Datum, ok bool) {
	rest, ok := bytes.CutPrefix(data, r.last.head)
	if !ok || r.last.head == nil || !bytes.HasSuffix(rest, []byte("}")) {
		return record.Datum{}, false
	}
	value, err := schemas.ParseJSON(r.last.schema, rest[:len(rest)-1])
	return record.Datum{Schema: r.last.schema, Value: value}, err == nil
}

// unframe returns nils for anything but a schema with its payload.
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
