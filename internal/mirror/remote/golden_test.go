package remote

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/golden"
)

func TestGoldenJSON(t *testing.T) {
	golden.JSON[Outcome](t, "outcome")
	golden.JSON[Resync](t, "resync")
}
