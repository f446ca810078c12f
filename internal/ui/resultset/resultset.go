// Package resultset prints the result of a query as a table, CSV or JSON.
package resultset

import (
	"bufio"
	"io"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

// Kind is as much of a column's type as printing needs.
type Kind string

// These are the kinds of column.
const (
	Text   Kind = "text"
	Number Kind = "number"
	Bool   Kind = "bool"
)

// Column describes one column of a result.
type Column struct {
	Name string `json:"name"`
	Kind Kind   `json:"kind"`
}

// Writer receives a result: its columns once, then its rows. A nil value is NULL.
type Writer interface {
	Columns([]Column) error
	Row([]*string) error
}

// Each is a Writer that ignores the columns, and calls a function for each row.
type Each func([]*string) error

// Columns implements Writer.
func (Each) Columns([]Column) error { return nil }

// Row implements Writer.
func (each Each) Row(values []*string) error { return each(values) }

// A Warner is a Writer that also receives warnings about the result.
type Warner interface {
	Writer
	Warn(message string)
}

// Printer is a Writer whose output is complete after End.
type Printer interface {
	Writer
	End() error
}

// NewPrinter returns the printer of a format: table, csv or json.
func NewPrinter(format string, to io.Writer) (Printer, error) {
	out := bufio.NewWriter(to)
	switch format {
	case "table":
		return &tablePrinter{out: out}, nil
	case "csv":
		return &csvPrinter{out: out}, nil
	case "json":
		return &jsonPrinter{out: out}, nil
	default:
		return nil, check.Errorf("there is no format %q", format).WithFix("choose table, csv or json")
	}
}
