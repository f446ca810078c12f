package resultset

import (
	"bufio"
	"encoding/json"

	"github.com/tailrace-cdc/tailrace/schemas"
)

// jsonPrinter writes an array of objects, one on each line. Numbers keep all their digits. NaN and the infinities,
// which JSON lacks, become strings.
type jsonPrinter struct {
	out     *bufio.Writer
	columns []Column
	started bool
}

func (p *jsonPrinter) Columns(columns []Column) error {
	p.columns = columns
	return p.out.WriteByte('[')
}

func (p *jsonPrinter) Row(values []*string) error {
	line := p.out.AvailableBuffer()
	if p.started {
		line = append(line, ',')
	}
	line, p.started = append(line, "\n{"...), true
	for i, value := range values {
		if i > 0 {
			line = append(line, ',')
		}
		line = append(schemas.AppendPlainJSONString(line, []byte(p.columns[i].Name)), ':')
		switch {
		case value == nil:
			line = append(line, "null"...)
		case p.columns[i].Kind != Text && json.Valid([]byte(*value)):
			line = append(line, *value...)
		default:
			line = schemas.AppendPlainJSONString(line, []byte(*value))
		}
	}
	_, err := p.out.Write(append(line, '}'))
	return err
}

func (p *jsonPrinter) End() error {
	if _, err := p.out.WriteString("\n]\n"); err != nil {
		return err
	}
	return p.out.Flush()
}
