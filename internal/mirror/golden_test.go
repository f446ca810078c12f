package mirror

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/golden"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
)

func TestGoldenJSON(t *testing.T) {
	golden.JSON[Alteration](t, "alteration")
	golden.JSON[Description](t, "description")
	golden.JSON[backup](t, "backup")
}

func TestGoldenConstants(t *testing.T) {
	golden.Value(t, "constants", map[string][]any{
		"backup format": {backupFormat},
		"states":        {Unknown, created, failed, dropped, driver.Following},
	})
}
