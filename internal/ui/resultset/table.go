package resultset

import (
	"bufio"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tailrace-cdc/tailrace/internal/ui/humanize"
)

// measuredRows are held back to size the columns. Later rows stream, and may overflow.
const measuredRows = 1000

type tablePrinter struct {
	out     *bufio.Writer
	columns []Column
	widths  []int
	held    [][]string // the header, then the rows so far; nil once printed
	rows    int
}

func (p *tablePrinter) Columns(columns []Column) error {
	p.columns, p.widths = columns, make([]int, len(columns))
	header := make([]string, len(columns))
	for i, column := range columns {
		header[i] = humanize.Quoted(column.Name)
	}
	p.held = [][]string{header}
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
	if p.held == nil {
		return p.print(cells)
	}
	p.held = append(p.held, cells)
	if p.rows == measuredRows {
		return p.release()
	}
	return nil
}

func (p *tablePrinter) End() error {
	if err := p.release(); err != nil {
		return err
	}
	if p.rows == 1 {
		fmt.Fprintln(p.out, "(1 row)")
	} else {
		fmt.Fprintf(p.out, "(%d rows)\n", p.rows)
	}
	return p.out.Flush()
}

func (p *tablePrinter) release() error {
	if p.held == nil {
		return nil
	}
	rule := make([]string, len(p.columns))
	for i := range rule {
		for _, cells := range p.held {
			p.widths[i] = max(p.widths[i], utf8.RuneCountInString(cells[i]))
		}
		rule[i] = strings.Repeat("-", p.widths[i])
	}
	lines := append([][]string{p.held[0], rule}, p.held[1:]...)
	p.held = nil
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
