package connector

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/golden"
)

func TestGoldenJSON(t *testing.T) {
	golden.JSON[offset](t, "offset")
	golden.JSON[pendingSnapshots](t, "pending_snapshots")
}

func TestGoldenConstants(t *testing.T) {
	golden.Value(t, "constants", map[string][]any{
		"format": {offsetFormat},
	})
}

func TestGoldenLastCommit(t *testing.T) {
	golden.Check(t, "last_commit.txt", lastCommit{end: 26439504, micros: 1767225600000000}.encode(26439600)+"\n")
}
