package kafka

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-faster/jx"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/kafka/control"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// avroHeaderBytes is the length of the zero byte and the schema's id, which precede the data in Avro.
const avroHeaderBytes = 5

// A decoder reads the records that refer to one entry of the control topic. It needs no settings, since the record itself
// tells the format. So records of an earlier format stay readable after the producer's has changed.
type decoder struct {
	table    *envelope.Table
	payloads *envelope.Decoder
	avro     *schemas.AvroReader // nil for JSON
	buf      []byte
	json     jx.Decoder
}

// openDecoder returns the decoder for the entry at an offset, given the value of one of its records.
func (s *Source) openDecoder(ctx context.Context, offset int64, value []byte) (*decoder, error) {
	t, err := s.control.Table(ctx, offset)
	if err != nil {
		return nil, err
	}
	if !bytes.HasPrefix(value, []byte{0}) {
		return &decoder{table: t, payloads: envelope.NewDecoder(t)}, nil
	}
	avro, err := s.avro.Get(offset, func() (*control.Avro, error) { return s.control.Avro(ctx, offset) })
	if err != nil {
		return nil, err
	}
	reader, err := schemas.ParseAvro(avro.Schema)
	if err == nil && len(avro.Fields) != len(t.Columns) {
		err = errors.New("it does not name a field for each column")
	}
	if err != nil {
		return nil, fmt.Errorf("read the Avro schema of %s on the control topic: %w", t, err)
	}
	renamed := *t
	renamed.Columns = slices.Clone(t.Columns)
	for i, name := range avro.Fields {
		renamed.Columns[i].Name = name
	}
	return &decoder{table: t, payloads: envelope.NewDecoder(&renamed), avro: reader}, nil
}

// decode returns a record's change, which is valid until the next call.
func (d *decoder) decode(value, residue []byte) (*envelope.Change, error) {
	payload, err := d.payload(value)
	if err != nil {
		return nil, fmt.Errorf("read a record of %s: %w", d.table, err)
	}
	c, err := d.payloads.Decode(payload, residue)
	if err != nil {
		return nil, err
	}
	c.Table = d.table
	return c, nil
}

// payload returns a record's value as JSON without a schema.
func (d *decoder) payload(value []byte) ([]byte, error) {
	if d.avro != nil {
		tree, err := d.avro.ReadStart(value[min(avroHeaderBytes, len(value)):])
		if err == nil {
			d.buf, err = schemas.JSONFormat{KeepNulls: true}.AppendValue(d.buf[:0], d.avro.Schema(), tree)
		}
		return d.buf, err
	}
	rest, hasSchema := bytes.CutPrefix(value, []byte(`{"schema":`))
	if !hasSchema {
		return value, nil
	}
	d.json.ResetBytes(rest)
	schema, err := d.json.Raw()
	return bytes.TrimPrefix(rest[len(schema):], []byte(`,"payload":`)), err // The Decoder stops before the closing brace.
}
