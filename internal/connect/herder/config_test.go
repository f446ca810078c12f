package herder

import (
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/properties"
)

func TestJavasLargestTimeoutIsALongOne(t *testing.T) {
	worker := properties.Set{"tailrace.stall.timeout.ms": "9223372036854775807"}
	if h := New(worker.Section(new(properties.Report)).Read(Definitions), nil, Logs{}); h.stallTimeout < 24*time.Hour {
		t.Errorf("a task counts as stuck after %s", h.stallTimeout)
	}
}
