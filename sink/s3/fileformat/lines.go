package fileformat

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"

	"github.com/klauspost/compress/gzip"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// Gzip says whether a file of lines is compressed, and how hard.
type Gzip struct {
	On bool
	// Level is from -1, for the default, to 9.
	Level int
}

func (g Gzip) extension() string {
	if g.On {
		return ".gz"
	}
	return ""
}

// Write implements Encoder for rows that end in their separator.
func (g Gzip) Write(w io.Writer, rows iter.Seq[[]byte]) (err error) {
	if g.On {
		zipped, levelErr := gzip.NewWriterLevel(w, g.Level)
		if levelErr != nil {
			return levelErr
		}
		defer func() { err = errors.Join(err, zipped.Close()) }()
		w = zipped
	}
	for row := range rows {
		if _, err := w.Write(row); err != nil {
			return err
		}
	}
	return nil
}

func (g Gzip) open(file io.Reader) (io.Reader, error) {
	if g.On {
		return gzip.NewReader(file)
	}
	return file, nil
}

// JSON is the Format that has a value on each line, without its schema.
type JSON struct {
	Gzip
	counted
	NumericDecimals bool
}

// Extension implements Format.
func (f JSON) Extension() string { return ".json" + f.extension() }

// For implements Format.
func (f JSON) For(s *schemas.Schema) (Encoder, error) {
	return jsonEncoder{f.Gzip, schemas.JSONFormat{NumericDecimals: f.NumericDecimals, KeepNulls: true}, s}, nil
}

// Measure implements Format.
func (f JSON) Measure(file *io.SectionReader) (lines int64, err error) {
	content, err := f.open(file)
	for buffered := bufio.NewReader(content); err == nil || errors.Is(err, bufio.ErrBufferFull); {
		var line []byte
		if line, err = buffered.ReadSlice('\n'); bytes.HasSuffix(line, []byte("\n")) {
			lines++
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return lines, err
}

type jsonEncoder struct {
	Gzip
	format schemas.JSONFormat
	schema *schemas.Schema
}

func (e jsonEncoder) Append(dst []byte, v any) ([]byte, error) {
	dst, err := e.format.AppendValue(dst, e.schema, v)
	return append(dst, '\n'), err
}

// Bytes is the Format that has each value as it is, followed by a separator.
type Bytes struct {
	Gzip
	Suffix, Separator string
}

// Extension implements Format.
func (f Bytes) Extension() string { return f.Suffix + f.extension() }

// For implements Format.
func (f Bytes) For(*schemas.Schema) (Encoder, error) { return f, nil }

// Weigh implements Format. It counts bytes, since a value may contain the separator.
func (Bytes) Weigh(row []byte) int64 { return int64(len(row)) }

// Measure implements Format.
func (f Bytes) Measure(file *io.SectionReader) (int64, error) {
	content, err := f.open(file)
	if err != nil {
		return 0, err
	}
	return io.Copy(io.Discard, content)
}

// Append implements Encoder.
func (f Bytes) Append(dst []byte, v any) ([]byte, error) {
	content, ok := v.([]byte)
	if !ok {
		return dst, check.Errorf("ByteArrayFormat takes only bytes").WithFix("use ByteArrayConverter, or another format")
	}
	return append(append(dst, content...), f.Separator...), nil
}
