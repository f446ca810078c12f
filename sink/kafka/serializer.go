package kafka

import (
	"context"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/kafka/control"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// A serializer writes the changes of one version of a table in the topics' format. Its encoder writes JSON without
// schemas, which serialize converts. It is not safe for concurrent use.
type serializer struct {
	encoder *envelope.Encoder
	// key and value are nil for JSON without schemas. key is also nil for a table that has no key.
	key, value converter
	// fields has the name of each column's field in Avro.
	fields []string
	// schemaBytes is an upper bound on what the schemas add to a record in JSON.
	schemaBytes int
}

// A converter turns the JSON of a table's keys, or of its values, into another format.
//
// It has two schemas. One is Debezium's, in which a NOT NULL column is required. The other is nullable, and is for a
// payload that has a null in such a column, such as a NaN that is not a Decimal, or an unchanged TOAST value that no
// placeholder fits. Debezium would drop or fail on that change.
type converter interface {
	// convert returns bytes that are valid until the next call. The schema is nil unless the format is Avro.
	convert(ctx context.Context, payload []byte, nullable bool) ([]byte, *avroSchema, error)
}

// newSerializer returns the serializer of a table. The records of an Unmirrored table get no residue, and so no stamp,
// since no mirror reads them.
func (s *Sink) newSerializer(t *envelope.Table) (_ *serializer, err error) {
	z, format, topic := &serializer{}, s.encoding.Format, control.DataTopic(s.cfg.Prefix, t)
	opts := envelope.EncoderOptions{
		Name: s.cfg.Prefix, NoResidue: t.Status == envelope.Unmirrored,
		Style:      envelope.Style{Decimal: s.encoding.Decimal, Time: s.encoding.Time, Strict: format != control.FormatJSON},
		SchemaName: func(part string) string { return topic + "." + part },
	}
	if format == control.FormatAvro {
		z.fields, opts.BinaryFloats = avroFields(t), true
		opts.SchemaName = func(part string) string { return avroNamespace(topic) + "." + part }
		for _, name := range z.fields {
			opts.Fields = append(opts.Fields, envelope.FieldOptions{Name: name})
		}
	}
	if z.encoder, err = envelope.NewEncoder(t, opts); err != nil {
		return nil, err
	}
	if format == control.FormatJSON {
		return z, nil
	}

	newConverter := func(role string, declared, nullable *schemas.Schema) converter {
		if format == control.FormatAvro {
			return newAvroConverter(&s.registrar, topic+"-"+role, declared, nullable)
		}
		c := &jsonConverter{declared: jsonHead(declared), nullable: jsonHead(nullable)}
		z.schemaBytes += len(c.declared) + 1
		return c
	}
	key, value := z.encoder.Schemas()
	if key != nil {
		z.key = newConverter("key", key, nullableRow(key))
	}
	z.value = newConverter("value", value, nullableEnvelope(value))
	return z, nil
}

// serialize replaces the key and the value of an encoded record with bytes that are valid until the next call. It
// returns the value's schema, if that is in Avro.
func (z *serializer) serialize(ctx context.Context, r *envelope.Record) (schema *avroSchema, err error) {
	if z.key != nil && r.Key != nil {
		if r.Key, _, err = z.key.convert(ctx, r.Key, r.NullInKey); err != nil {
			return nil, err
		}
	}
	if z.value != nil && r.Value != nil {
		r.Value, schema, err = z.value.convert(ctx, r.Value, r.NullInValue)
	}
	return schema, err
}

// nullableRow returns the schema of a row or a key with every field optional.
func nullableRow(row *schemas.Schema) *schemas.Schema {
	nullable := *row
	nullable.Fields = slices.Clone(row.Fields)
	for i, f := range row.Fields {
		optional := *f.Schema
		optional.Optional = true
		nullable.Fields[i].Schema = &optional
	}
	return &nullable
}

// nullableEnvelope returns the schema of an envelope with every field of its two rows optional.
func nullableEnvelope(s *schemas.Schema) *schemas.Schema {
	nullable := *s
	nullable.Fields = slices.Clone(s.Fields)
	for _, name := range []string{"before", "after"} {
		f := &nullable.Fields[s.Index(name)]
		f.Schema = nullableRow(f.Schema)
	}
	return &nullable
}

// jsonConverter puts each payload beside its schema, as Connect's JsonConverter does.
type jsonConverter struct {
	// declared and nullable are the text that goes before a payload, for each of the two schemas.
	declared, nullable string
	buf                []byte
}

func jsonHead(s *schemas.Schema) string {
	return `{"schema":` + string(schemas.AppendJSONSchema(nil, s)) + `,"payload":`
}

func (c *jsonConverter) convert(_ context.Context, payload []byte, nullable bool) ([]byte, *avroSchema, error) {
	head := c.declared
	if nullable {
		head = c.nullable
	}
	c.buf = append(append(append(c.buf[:0], head...), payload...), '}')
	return c.buf, nil, nil
}
