package connect

import (
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/scenario"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

// TestRecordsMatchDebeziumsRecording needs no JVM. TestRecordsMatchDebezium
// makes the recordings, when given -record.
func TestRecordsMatchDebeziumsRecording(t *testing.T) {
	setups.OnNone(t)
	for _, s := range scenario.Load(t, "testdata/scenarios") {
		t.Run(s.Name, func(t *testing.T) {
			t.Parallel()
			s.Replay(t, rig.InProcessKafka(t))
		})
	}
}

func TestRecordsOfABacklogMatchDebeziumsRecording(t *testing.T) {
	setups.OnNone(t)
	for _, s := range scenario.Load(t, "testdata/scenarios") {
		if s.Backlog() == 0 {
			continue
		}
		t.Run(s.Name, func(t *testing.T) {
			t.Parallel()
			s.ReplayFromBacklog(t, rig.OwnKafka(t)) // The other test has the same topics.
		})
	}
}

// markStreamed gives source.snapshot its default, which a converter that is told to keep nulls does not.
func markStreamed(transcript []string) []string {
	for i, line := range transcript {
		transcript[i] = strings.Replace(line, `"snapshot":null`, `"snapshot":"false"`, 1)
	}
	return transcript
}

// A config that says nothing of NULLs gives the rows that Debezium writes when it is told to keep them.
func TestNullsAreKeptByDefault(t *testing.T) {
	setups.OnNone(t)
	for _, s := range scenario.Load(t, "testdata/scenarios") {
		if s.Name != "defaults.nulls" && s.Name != "transform-unwrap-deletes" {
			continue
		}
		t.Run(s.Name, func(t *testing.T) {
			t.Parallel()
			s.Config = slices.DeleteFunc(s.Config, func(line string) bool { return strings.Contains(line, "replace.null.with.default") })
			s.MustMatch(t, markStreamed(s.Recorded(t)), s.Transcript(t, rig.OwnKafka(t)))
		})
	}
}
