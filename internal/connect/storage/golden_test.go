package storage

import (
	"fmt"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/golden"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

func TestGoldenJSON(t *testing.T) {
	golden.JSON[Status](t, "status")
	golden.JSON[topicValue](t, "topic_status")
}

func TestGoldenConstants(t *testing.T) {
	golden.Value(t, "constants", map[string][]any{
		"states":               {Unassigned, Running, Paused, Stopped, Failed, Restarting},
		"parts of status keys": {connectorStatusKey, taskStatusKey, topicStatusKey, topicUserKey},
	})
}

func TestGoldenConfigRecords(t *testing.T) {
	var u ConfigUpdate
	u.Configure("shop", properties.Set{"tasks.max": "2"})
	u.SetTasks("shop", []properties.Set{{"task": "first"}, {"task": "second"}})
	for _, target := range []TargetState{Start, Pause, Stop} {
		u.SetTarget("shop", target)
	}
	u.Restart("shop", Restart{IncludeTasks: true})
	u.Restart("shop", Restart{OnlyFailed: true})
	u.SetLevel("root", "DEBUG")
	u.Delete("shop")
	var lines []byte
	for _, r := range u.records {
		lines = fmt.Appendf(lines, "%s=%s\n", r.Key, r.Value)
	}
	golden.Check(t, "config_records.txt", string(lines))
}
