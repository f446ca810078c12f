package console

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/tailrace-cdc/tailrace/internal/ui/humanize"
)

// Rows writes aligned columns. An empty row starts a new table.
func Rows(to io.Writer, rows [][]string) error {
	w := tabwriter.NewWriter(to, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = humanize.Quoted(cell)
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	return w.Flush()
}
