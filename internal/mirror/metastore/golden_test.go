package metastore

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/golden"
)

func TestGoldenJSON(t *testing.T) {
	golden.JSON[document[Definition]](t, "definition")
	golden.JSON[document[Status]](t, "status")
	golden.JSON[document[leaseRecord]](t, "hold")
}

func TestGoldenConstants(t *testing.T) {
	golden.Value(t, "constants", map[string][]any{
		"format":    {format},
		"documents": {statusName, leaseName},
		"states":    {Copying, Running, Interrupted, Suspended, Held, Stopped},
	})
}
