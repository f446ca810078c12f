package resultset

import (
	"bufio"
	"strings"
)

// csvPrinter writes NULL as nothing and empty text as "", as Postgres does.
// encoding/csv cannot keep the two apart.
type csvPrinter struct{ out *bufio.Writer }

func (p *csvPrinter) Columns(columns []Column) error {
	names := make([]*string, len(columns))
	for i := range columns {
		names[i] = &columns[i].Name
	}
	return p.Row(names)
}

func (p *csvPrinter) Row(values []*string) error {
	fields := make([]string, len(values))
	for i, value := range values {
		switch {
		case value == nil:
		case *value == "" || strings.ContainsAny(*value, ",\"\r\n"):
			fields[i] = `"` + strings.ReplaceAll(*value, `"`, `""`) + `"`
		default:
			fields[i] = *value
		}
	}
	_, err := p.out.WriteString(strings.Join(fields, ",") + "\n")
	return err
}

func (p *csvPrinter) End() error { return p.out.Flush() }
