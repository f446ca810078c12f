// Package fileformat writes Connect's values as files: lines of JSON or of
// bytes, Avro containers, and Parquet.
package fileformat

import (
	"io"
	"iter"

	"github.com/tailrace-cdc/tailrace/schemas"
)

// Format is a kind of file. It is safe for concurrent use, and so are its Encoders.
type Format interface {
	// Extension starts with its dot.
	Extension() string
	// For fails if a file cannot hold values of a schema, which may be nil.
	For(*schemas.Schema) (Encoder, error)
	// Measure returns the sum of Weigh over the rows of a file, whoever wrote it.
	Measure(file *io.SectionReader) (int64, error)
	// Weigh is 1, unless a file does not show where its rows end.
	Weigh(row []byte) int64
}

// Encoder makes files of one schema in two steps, so that a file that is open
// is only its rows so far, and needs no compressor or column buffers of its own.
type Encoder interface {
	// Append appends a value's row. It finds all that can be wrong with the value.
	Append(dst []byte, v any) ([]byte, error)
	// Write writes a whole file. It borrows each row until the next.
	Write(w io.Writer, rows iter.Seq[[]byte]) error
}

// counted is the Weigh of a format whose rows can be counted.
type counted struct{}

func (counted) Weigh([]byte) int64 { return 1 }
