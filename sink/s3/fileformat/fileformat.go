// Package fileformat writes Connect's values as files: lines of JSON or of bytes, Avro containers, and Parquet. Its Go
// API is not promised.
package fileformat

import (
	"io"
	"iter"

	"github.com/tailrace-cdc/tailrace/schemas"
)

// Format is a kind of file. It is safe for concurrent use, and so are its Encoders.
type Format interface {
	// Extension returns the extension of a file's name, with its dot.
	Extension() string
	// For returns the Encoder of a schema, which may be nil. It fails if the format cannot hold values of that schema.
	For(*schemas.Schema) (Encoder, error)
	// Measure returns the sum of Weigh over the rows of a file, whoever wrote it.
	Measure(file *io.SectionReader) (int64, error)
	// Weigh returns 1, or a row's size in a format whose files do not show where rows end.
	Weigh(row []byte) int64
}

// Encoder makes files of one schema in two steps, so that an open file is only its rows so far, and needs no compressor
// or column buffers of its own.
type Encoder interface {
	// Append appends a value's row. It detects everything that can be wrong with the value.
	Append(dst []byte, v any) ([]byte, error)
	// Write writes a whole file. It uses each row only until it asks for the next.
	Write(w io.Writer, rows iter.Seq[[]byte]) error
}

// counted implements Weigh for a format whose rows can be counted.
type counted struct{}

func (counted) Weigh([]byte) int64 { return 1 }
