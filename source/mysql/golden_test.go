package mysql

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/golden"
)

func TestGoldenJSON(t *testing.T) {
	golden.JSON[token](t, "position")
	golden.JSON[tableMeta](t, "memo")
	golden.JSON[snapshotProgress](t, "snapshot_progress")
	golden.JSON[tableProgress](t, "table_progress")
	golden.JSON[resolvedExclusions](t, "resolved_exclusions")
}

func TestGoldenConstants(t *testing.T) {
	golden.Value(t, "constants", map[string][]any{
		"format": {tokenFormat},
		"fates":  {dropped, replaced},
	})
}
