package resultset

import (
	"bufio"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tailrace-cdc/tailrace/internal/ui/humanize"
)

// measuredRows is how many rows are buffered to size the columns. Later rows are printed as they come, and may
// overflow.
const measuredRows = 1000

// tablePrinter writes aligned columns, and then the number of rows.
type tablePrinter struct {
	out      *bufio.Writer
	columns  []Column
	widths   []int
	buffered [][]string // the header, then the rows so far; nil once printed
	rows     int
}

func (p *tablePrinter) Columns(columns []Column) error {
	p.columns, p.widths = columns, make([]int, len(columns))
	header := make([]string, len(columns))
	for i, column := range columns {
		header[i] = humanize.Quoted(column.Name)
	}
	p.buffered = [][]string{header}
	return nil
}

func (p *tablePrinter) Row(values []*string) error {
	cells := make([]string, len(values))
	for i, value := range values {
		cells[i] = "NULL"
		if value != nil {
			cells[i] = humanize.Quoted(*value)
		}
	}
	p.rows++
	if p.buffered == nil {
		return p.print(cells)
	}
	p.buffered = append(p.buffered, cells)
	if p.rows == measuredRows {
		return p.flush()
	}
	return nil
}

func (p *tablePrinter) End() error {
	if err := p.flush(); err != nil {
		return err
	}
	if p.rows == 1 {
		fmt.Fprintln(p.out, "(1 row)")
	} else {
		fmt.Fprintf(p.out, "(%d rows)\n", p.rows)
	}
	return p.out.Flush()
}

func (p *tablePrinter) flush() error {
	if p.buffered == nil {
		return nil
	}
	rule := make([]string, len(p.columns))
	for i := range rule {
		for _, cells := range p.buffered {
			p.widths[i] = max(p.widths[i], utf8.RuneCountInString(cells[i]))
		}
		rule[i] = strings.Repeat("-", p.widths[i])
	}
	lines := append([][]string{p.buffered[0], rule}, p.buffered[1:]...)
	p.buffered = nil
	for _, cells := range lines {
		if err := p.print(cells); err != nil {
			return err
		}
	}
	return nil
}

func (p *tablePrinter) print(cells []string) error {
	for i, cell := range cells {
		switch padding := strings.Repeat(" ", max(0, p.widths[i]-utf8.RuneCountInString(cell))); {
		case p.columns[i].Kind == Number:
			cells[i] = padding + cell
		case i < len(cells)-1:
			cells[i] = cell + padding
		}
	}
	_, err := p.out.WriteString(strings.Join(cells, "  ") + "\n")
	return err
}
