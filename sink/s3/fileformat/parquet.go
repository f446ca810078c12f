package fileformat

import (
	"errors"
	"io"
	"iter"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// groupBytes is the size of the rows that make a row group, which is held in memory.
const groupBytes = 16 << 20

// ParquetCodec is a compression codec, and the infix that it adds to a file's name.
type ParquetCodec struct {
	compression compress.Compression
	infix       string
}

// ParquetCodecs has the codecs that can be written, by name.
var ParquetCodecs = map[string]ParquetCodec{
	"none": {compress.Codecs.Uncompressed, ""}, "snappy": {compress.Codecs.Snappy, ".snappy"}, "gzip": {compress.Codecs.Gzip, ".gz"},
	"brotli": {compress.Codecs.Brotli, ".br"}, "zstd": {compress.Codecs.Zstd, ".zstd"},
}

// Parquet is the Format that has a column for each field of a struct, nested as the struct is.
type Parquet struct {
	counted
	Codec ParquetCodec
}

// Extension implements Format.
func (f Parquet) Extension() string { return f.Codec.infix + ".parquet" }

// For implements Format.
func (f Parquet) For(s *schemas.Schema) (Encoder, error) {
	if s == nil || s.Type != schemas.TypeStruct {
		return nil, check.Errorf("ParquetFormat needs a struct with a schema").WithFix("use a converter that has schemas, or JsonFormat")
	}
	root := *s
	root.Optional = false
	_, err := new(shredder).compile("schema", &root, levels{})
	return parquetEncoder{&root, f.Codec.compression}, err
}

// Measure implements Format.
func (Parquet) Measure(content *io.SectionReader) (int64, error) {
	reader, err := file.NewParquetReader(content)
	if err != nil {
		return 0, err
	}
	return reader.NumRows(), reader.Close()
}

// parquetEncoder keeps a row as Connect's JSON, which gives every value back exactly.
type parquetEncoder struct {
	schema      *schemas.Schema
	compression compress.Compression
}

func (e parquetEncoder) Append(dst []byte, v any) ([]byte, error) {
	return schemas.JSONFormat{KeepNulls: true}.AppendValue(dst, e.schema, v)
}

func (e parquetEncoder) Write(w io.Writer, rows iter.Seq[[]byte]) error {
	var s shredder
	root, err := s.compile("schema", e.schema, levels{})
	if err != nil {
		return err
	}
	properties := parquet.NewWriterProperties(parquet.WithCompression(e.compression), parquet.WithCreatedBy("tailrace"))
	out, err := file.NewParquetWriterWithError(w, root.node.(*schema.GroupNode), file.WithWriterProps(properties))
	if err != nil {
		return err
	}
	held, stored := 0, physical(e.schema)
	for row := range rows {
		v, err := schemas.ParseJSON(stored, row)
		if err != nil {
			return err
		}
		root.put(v, 0)
		if held += len(row); held >= groupBytes {
			held, err = 0, s.writeGroup(out)
			if err != nil {
				return err
			}
		}
	}
	if held > 0 {
		err = s.writeGroup(out)
	}
	return errors.Join(err, out.Close())
}

// physical returns a schema without logical types, whose values are the numbers and bytes that Parquet stores.
func physical(s *schemas.Schema) *schemas.Schema {
	if s == nil {
		return nil
	}
	bare := &schemas.Schema{Type: s.Type, Optional: s.Optional, Key: physical(s.Key), Value: physical(s.Value)}
	for _, f := range s.Fields {
		bare.Fields = append(bare.Fields, schemas.Field{Name: f.Name, Schema: physical(f.Schema)})
	}
	return bare
}
