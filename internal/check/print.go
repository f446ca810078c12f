package check

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/ui/humanize"
)

// Print writes findings for a person to read, area by area.
func Print(to io.Writer, findings []Finding) error {
	var out strings.Builder
	var areas []string
	for _, f := range findings {
		if !slices.Contains(areas, f.Area) {
			areas = append(areas, f.Area)
		}
	}
	for _, area := range areas {
		fmt.Fprintln(&out, area)
		for _, f := range findings {
			if f.Area != area {
				continue
			}
			fmt.Fprintf(&out, "  %-7s  %s\n", f.Level, f.Problem)
			for line := range strings.Lines(f.Fix) {
				fmt.Fprintf(&out, "%13s%s\n", "", strings.TrimSuffix(line, "\n"))
			}
		}
	}
	fmt.Fprintf(&out, "\n%s, %s. Nothing was changed.\n", humanize.Counted(Count(findings, Problem), "problem"), humanize.Counted(Count(findings, Warning), "warning"))
	_, err := io.WriteString(to, out.String())
	return err
}
