package fileformat

import (
	"compress/flate"
	"errors"
	"io"
	"iter"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// AvroCodecs names the Avro codecs that can be written.
var AvroCodecs = []string{"null", "deflate", "snappy", "zstandard"}

// Avro is the Format of Avro's object container files.
type Avro struct {
	counted
	Codec string
	// OmitMetadata is connect.meta.data=false.
	OmitMetadata bool
}

// Extension implements Format.
func (Avro) Extension() string { return ".avro" }

// For implements Format. Since no value is null, a struct need not be in a union.
func (f Avro) For(s *schemas.Schema) (Encoder, error) {
	if s != nil {
		s = new(*s)
		// Bytes that are not in a union would be written without their length.
		s.Optional = s.Type == schemas.TypeBytes || (s.Optional && s.Type != schemas.TypeStruct)
	}
	compiled, err := schemas.CompileAvro(s, schemas.AvroOptions{OmitMetadata: f.OmitMetadata, KeepNulls: true})
	if s == nil {
		err = check.Errorf("AvroFormat needs a schema, and the record has none").
			WithFix("use a converter that has schemas, or JsonFormat")
	}
	return avroEncoder{compiled, f.Codec}, err
}

// Measure implements Format.
func (Avro) Measure(file *io.SectionReader) (rows int64, err error) {
	reader, err := ocf.NewReader(file, ocf.WithSchemaOpts(avro.WithLaxNames(nil)))
	if err != nil {
		return 0, err
	}
	defer reader.Close()
	for ; ; rows++ {
		var row any
		if err := reader.Decode(&row); errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return 0, err
		}
	}
}

type avroEncoder struct {
	*schemas.Avro
	codec string
}

// unused is a placeholder for the schema that the container would encode with. The rows reach it already encoded.
var unused = avro.MustParse(`"null"`)

func (e avroEncoder) Write(w io.Writer, rows iter.Seq[[]byte]) error {
	options := []ocf.WriterOpt{ocf.WithSchema(e.Schema())}
	switch e.codec {
	case "deflate":
		options = append(options, ocf.WithCodec(ocf.DeflateCodec(flate.DefaultCompression)))
	case "snappy":
		options = append(options, ocf.WithCodec(ocf.SnappyCodec()))
	case "zstandard":
		options = append(options, ocf.WithCodec(ocf.MustZstdCodec(nil, nil)))
	}
	container, err := ocf.NewWriter(w, unused, options...)
	if err != nil {
		return err
	}
	for row := range rows {
		if _, err = container.Write(row); err != nil {
			break
		}
	}
	return errors.Join(err, container.Close())
}
