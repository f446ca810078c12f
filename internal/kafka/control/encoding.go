package control

import (
	"cmp"
	"context"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// The formats of the keys and values on a mirror's topics.
const (
	FormatJSON        = "json"         // Connect's JsonConverter, without schemas
	FormatConnectJSON = "connect-json" // Connect's JsonConverter, with each record's schema inside the record
	FormatAvro        = "avro"         // Confluent's AvroConverter
)

// Formats lists every format.
var Formats = []string{FormatJSON, FormatConnectJSON, FormatAvro}

// Encoding is how a producer writes its records.
type Encoding struct {
	// Format is one of Formats.
	Format string `json:"format"`
	// Decimal is one of envelope.DecimalModes, and Time one of envelope.TimeModes.
	Decimal string `json:"decimal"`
	Time    string `json:"time"`
}

// defaultEncoding returns Debezium's defaults for a format. The exception is a decimal in JSON without schemas, where
// Debezium's bytes cannot be read, because only the schema has their scale.
func defaultEncoding(format string) Encoding {
	e := Encoding{Format: format, Decimal: "precise", Time: "adaptive"}
	if format == FormatJSON {
		e.Decimal = "string"
	}
	return e
}

// unrecordedEncoding is that of the producers whose checkpoint records name none.
var unrecordedEncoding = Encoding{Format: FormatJSON, Decimal: "precise", Time: "adaptive"}

// After fills the empty fields of an Encoding from the topics' last one, which is zero for new topics. So a setting
// that is left out changes nothing for the topics' consumers. Another format starts from its own defaults.
func (e Encoding) After(last Encoding) Encoding {
	format := cmp.Or(e.Format, last.Format, FormatJSON)
	if format != last.Format {
		last = defaultEncoding(format)
	}
	return Encoding{Format: format, Decimal: cmp.Or(e.Decimal, last.Decimal), Time: cmp.Or(e.Time, last.Time)}
}

// LastEncoding returns the Encoding of the last checkpoint record or snapshot checkpoint before an offset, or the zero
// Encoding if there is neither.
func (r *Reader) LastEncoding(ctx context.Context, before int64) (Encoding, error) {
	last, err := r.last(ctx, before, func(e Entry) bool { return e.Cut != nil || e.Draft != nil })
	if checkpoint := cmp.Or(last.Cut, last.Draft); checkpoint != nil {
		return cmp.Or(checkpoint.Encoding, unrecordedEncoding), nil
	}
	return Encoding{}, err
}

// Avro is what a reader needs to read a table's records in Avro. With it on the control topic, a reader does not depend
// on the schema registry, and can read records whose schema the registry has lost.
type Avro struct {
	// Schema describes the start of a record's value, which is its two rows. It has none of Connect's metadata.
	Schema string `json:"schema"`
	// Fields has the name of each column's field.
	Fields []string `json:"fields"`
}

// AppendAvroTable stores a version of a table with the schema of some of its records, and returns its offset.
func (w *Writer) AppendAvroTable(ctx context.Context, t *envelope.Table, avro *Avro) (int64, error) {
	return w.append(ctx, Entry{Table: t, Avro: avro})
}

// Avro returns the Avro of the entry at an offset.
func (r *Reader) Avro(ctx context.Context, offset int64) (*Avro, error) {
	entry, _, err := r.At(ctx, offset)
	if err == nil && entry.Avro == nil {
		err = r.missing(offset)
	}
	return entry.Avro, err
}
