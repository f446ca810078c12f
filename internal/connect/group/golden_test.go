package group

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/golden"
)

func TestGoldenJSON(t *testing.T) {
	golden.JSON[memberMetadata](t, "member_metadata")
	golden.JSON[Assignment](t, "assignment")
}

func TestGoldenConstants(t *testing.T) {
	golden.Value(t, "constants", map[string][]any{
		"protocol": {protocol},
	})
}
