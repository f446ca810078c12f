package check

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/golden"
)

func TestGoldenJSON(t *testing.T) {
	golden.JSON[Finding](t, "finding")
}

func TestGoldenConstants(t *testing.T) {
	golden.Value(t, "constants", map[string][]any{
		"levels": {OK, Warning, Problem},
	})
}
