package connector

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/golden"
)

func TestGoldenJSON(t *testing.T) {
	golden.JSON[offset](t, "offset")
	golden.JSON[unreadTables](t, "unread_tables")
	golden.JSON[partialTables](t, "partial_tables")
}

func TestGoldenConstants(t *testing.T) {
	golden.Value(t, "constants", map[string][]any{
		"format": {offsetFormat},
	})
}
