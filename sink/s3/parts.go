package s3

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/tailrace-cdc/tailrace/internal/cache"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/schemas"
	"github.com/tailrace-cdc/tailrace/sink/s3/fileformat"
)

// Each part of a record goes into an object of its own, in the same order.
const (
	valuePart = iota
	keyPart
	headersPart
	partCount
)

var (
	partNames   = [partCount]string{"value", "key", "headers"}
	partInfixes = [partCount]string{"", ".keys", ".headers"}
	// wrappers are the structs that Parquet needs around a key and around headers.
	wrappers = [partCount]string{"", "RecordKey", "RecordHeaders"}
)

// formatSet has the format of each part, or nil for a part that is not stored.
type formatSet [partCount]fileformat.Format

func readFormats(v properties.Values) (set formatSet) {
	set[valuePart] = readFormat(v, "format.class")
	if v.Bool("store.kafka.keys") {
		set[keyPart] = readFormat(v, "keys.format.class")
	}
	if v.Bool("store.kafka.headers") {
		set[headersPart] = readFormat(v, "headers.format.class")
	}
	if class := v.Text("format.class"); v.Text("s3.compression.type") == "gzip" && (class == avroFormat || class == parquetFormat) {
		v.Warn("s3.compression.type", "is for JSON and bytes only").WithFix("set avro.codec or parquet.codec")
	}
	return set
}

func readFormat(v properties.Values, key string) fileformat.Format {
	gzip := fileformat.Gzip{On: v.Text("s3.compression.type") == "gzip", Level: v.Int("s3.compression.level")}
	if gzip.Level < -1 || gzip.Level > 9 {
		v.Fail("s3.compression.level", "is %d", gzip.Level).WithFix("make it from -1 to 9")
	}
	switch v.Text(key) {
	case avroFormat:
		return fileformat.Avro{Codec: v.Text("avro.codec"), OmitMetadata: !v.Bool("connect.meta.data")}
	case parquetFormat:
		return fileformat.Parquet{Codec: fileformat.ParquetCodecs[v.Text("parquet.codec")]}
	case bytesFormat:
		separator, given := v.Raw("format.bytearray.separator")
		if !given {
			separator = "\n"
		}
		return fileformat.Bytes{Gzip: gzip, Suffix: v.Text("format.bytearray.extension"), Separator: separator}
	default:
		return fileformat.JSON{Gzip: gzip, NumericDecimals: v.Text("json.decimal.format") == "NUMERIC"}
	}
}

// A fileSchema says how each part of a file's records is encoded. It has nil for a part that the file lacks.
type fileSchema [partCount]*partEncoder

type partEncoder struct {
	fileformat.Encoder
	schema, wrapper *schemas.Schema
}

func (s fileSchema) equal(other fileSchema) bool {
	for i, part := range s {
		if part != other[i] && (part == nil || other[i] == nil || !reflect.DeepEqual(part.schema, other[i].schema)) {
			return false
		}
	}
	return true
}

// primary returns the part whose object decides which records the file holds.
func (s fileSchema) primary() int {
	if s[valuePart] == nil {
		return keyPart
	}
	return valuePart
}

// recordEncoder encodes the parts of one record after another.
type recordEncoder struct {
	formats formatSet
	known   [partCount]cache.Cache[*schemas.Schema, *partEncoder]
	parts   [partCount][]byte
}

// encode encodes a record into the encoder's parts, and returns the fileSchema that it needs.
func (s *recordEncoder) encode(r *record.Record) (found fileSchema, err error) {
	for i, format := range s.formats {
		s.parts[i] = s.parts[i][:0]
		if format == nil || (i == valuePart && r.Value.Value == nil) {
			continue
		}
		d := r.Value
		switch i {
		case keyPart:
			if d = r.Key; d.Value == nil {
				return found, errors.New("it has no key, and store.kafka.keys asks for one")
			}
		case headersPart:
			d = headerList(r.Headers)
		}
		if found[i], err = s.known[i].Get(d.Schema, func() (*partEncoder, error) { return newPartEncoder(format, i, d.Schema) }); err == nil {
			if wrapper := found[i].wrapper; wrapper != nil {
				d.Value = &schemas.Struct{Schema: wrapper, Values: []any{d.Value}}
			}
			s.parts[i], err = found[i].Append(s.parts[i], d.Value)
		}
		if err != nil {
			return found, fmt.Errorf("its %s: %w", partNames[i], err)
		}
	}
	return found, nil
}

func newPartEncoder(format fileformat.Format, part int, schema *schemas.Schema) (p *partEncoder, err error) {
	p = &partEncoder{schema: schema}
	if _, columnar := format.(fileformat.Parquet); columnar && part != valuePart && schema != nil {
		p.wrapper = &schemas.Schema{
			Type: schemas.TypeStruct, Name: wrappers[part], Fields: []schemas.Field{{Name: partNames[part], Schema: schema}},
		}
		schema = p.wrapper
	}
	p.Encoder, err = format.For(schema)
	return p, err
}

var headersSchema = &schemas.Schema{Type: schemas.TypeArray, Value: &schemas.Schema{
	Type: schemas.TypeStruct, Fields: []schemas.Field{schemas.Required("key", schemas.TypeString), schemas.Optional("value", schemas.TypeString)},
}}

func headerList(headers []record.Header) record.Datum {
	list := make([]any, len(headers))
	for i, h := range headers {
		pair := []any{h.Name, nil}
		if h.Value != nil {
			pair[1] = string(schemas.AppendHeaderText(nil, h.Schema, h.Value))
		}
		list[i] = &schemas.Struct{Schema: headersSchema.Value, Values: pair}
	}
	return record.Datum{Schema: headersSchema, Value: list}
}
