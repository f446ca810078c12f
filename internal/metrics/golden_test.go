package metrics

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/golden"
)

func TestGoldenJSON(t *testing.T) {
	golden.JSON[SlotUsage](t, "slot_usage")
	golden.JSON[Status](t, "status")
}

func TestGoldenConstants(t *testing.T) {
	golden.Value(t, "constants", map[string][]any{
		"kinds":           {Mirror, Source, Sink},
		"states":          {Starting, Copying, Running, Paused, Stalled, Interrupted, Failed},
		"units":           {Bytes, Changes, Records, Batches},
		"table states":    {TableFollowing, TableCopying, TableQuarantined},
		"pipeline stages": {SourceStage, KafkaStage, FileStage, MergeStage, IcebergStage, StoreStage},
	})
}
