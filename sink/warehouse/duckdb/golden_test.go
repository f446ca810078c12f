package duckdb

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/golden"
)

func TestGoldenJSON(t *testing.T) {
	golden.JSON[request](t, "socket_request")
	golden.JSON[reply](t, "socket_reply")
}

func TestGoldenConstants(t *testing.T) {
	golden.Value(t, "constants", map[string][]any{
		"socket format": {socketFormat},
	})
}
