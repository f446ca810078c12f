package warehousetest

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/golden"
	"github.com/tailrace-cdc/tailrace/sink/warehouse"
)

// A Transcript collects statements for a golden file.
type Transcript struct {
	strings.Builder
	seen map[string]bool
}

// Section starts a part of the transcript.
func (s *Transcript) Section(title string) { fmt.Fprintf(s, "-- # %s\n\n", title) }

// Add appends statements. It shortens a statement of several lines that is already in this file or an earlier one.
func (s *Transcript) Add(statements ...string) {
	if s.seen == nil {
		s.seen = map[string]bool{}
	}
	for _, statement := range statements {
		text := statement
		if first, _, long := strings.Cut(strings.TrimSpace(statement), "\n"); long && s.seen[statement] {
			text = fmt.Sprintf("%.120s /* as above, %s */", first, fingerprint(statement))
		}
		s.seen[statement] = true
		fmt.Fprintf(s, "%s;\n\n", text)
	}
}

// AddSteps adds the stored checksum and the steps of a table.
func (s *Transcript) AddSteps(plan warehouse.Plan, table *warehouse.Table) {
	s.Section("stored checksum " + table.SQL)
	for i, step := range plan.Steps(table) {
		s.Section(fmt.Sprintf("step %d, on any of %07b and none of %07b", i+1, step.Any, step.None))
		s.Add(step.SQL)
		if step.Rewrite != "" && plan.BoundedMemory { // Only DuckDB runs a Rewrite.
			s.Section("the same step, for changes that come in several slices")
			s.Add(step.Rewrite)
		}
	}
}

// Check compares the transcript with a golden file, and empties it.
func (s *Transcript) Check(t *testing.T, name string) {
	t.Helper()
	golden.Check(t, name+".sql", s.String())
	s.Reset()
}

func fingerprint(text string) string { return fmt.Sprintf("sha256 %.8x", sha256.Sum256([]byte(text))) }
