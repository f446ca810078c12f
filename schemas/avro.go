package schemas

import "github.com/tailrace-cdc/tailrace/internal/check"

// AvroOptions holds the settings of Confluent's Avro converter that shape its
// output. The zero value has its defaults.
type AvroOptions struct {
	// OmitMetadata is connect.meta.data=false.
	OmitMetadata bool
	// ScrubNames is scrub.invalid.names=true.
	ScrubNames bool
	// KeepNulls is ignore.default.for.nullables=true.
	KeepNulls bool
}

// Avro writes the values of one Schema in Avro's binary encoding. It is safe for concurrent use.
type Avro struct {
	text, recordName string
	encode           avroEncoder
}

// CompileAvro maps a schema to Avro as Confluent's converter does.
func CompileAvro(s *Schema, options AvroOptions) (*Avro, error) {
	if s == nil {
		return nil, check.Errorf("data without a schema cannot be written as Avro").WithFix("use the JSON converter")
	}
	c := avroCompiler{AvroOptions: options, records: map[string]avroRecord{}, unnamed: map[string]string{}}
	encode, err := c.compile(s, "")
	if err != nil {
		return nil, err
	}
	a := &Avro{text: string(c.text), encode: encode}
	switch {
	case s.Optional: // An optional schema is a union, which has no name and needs no special case.
	case s.Type == TypeStruct:
		a.recordName = c.recordName(s).String()
	case s.Type == TypeBytes:
		a.encode = encodeBare(s)
	}
	return a, nil
}

// Schema returns the Avro schema, in exactly the text that Confluent's converter registers.
func (a *Avro) Schema() string { return a.text }

// RecordName returns the schema's full name, or "" if it is not a record.
func (a *Avro) RecordName() string { return a.recordName }

// Append appends what follows the schema's id in Confluent's wire format: the
// value in Avro's binary encoding, except that plain bytes have no length.
func (a *Avro) Append(dst []byte, v any) ([]byte, error) { return a.encode(dst, v) }
