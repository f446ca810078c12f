package task

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/golden"
)

func TestGoldenJSON(t *testing.T) {
	golden.JSON[Offset](t, "offset")
	golden.JSON[sinkPartition](t, "sink_partition")
	golden.JSON[sinkOffset](t, "sink_offset")
}
