package iceberg

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/golden"
)

func TestGoldenJSON(t *testing.T) {
	golden.JSON[State](t, "state")
	golden.JSON[partialSnapshot](t, "draft")
}

func TestGoldenConstants(t *testing.T) {
	golden.Value(t, "constants", map[string][]any{
		"format":             {format},
		"meta log":           {LogTable},
		"properties":         {formatProperty, mirrorProperty, checkpointProperty, sourceProperty, positionProperty, slotProperty, writerProperty},
		"encoded properties": {intentProperty, stateProperty, partialSnapshotProperty},
		"other properties":   {definitionProperty, redactionsProperty, registerPrefix},
		"branch":             {pendingBranch},
	})
}
