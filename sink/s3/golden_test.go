package s3

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/golden"
)

func TestGoldenConstants(t *testing.T) {
	golden.Value(t, "constants", map[string][]any{
		"object metadata": {extentKey, extentForm},
		"offset metadata": {pinnedClockForm},
	})
}
