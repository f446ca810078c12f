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

// A variant named mirror has the settings that a mirror's topics stand for.
func TestMirrorsTopicsMatchDebeziumsRecording(t *testing.T) {
	t.Parallel()
	for _, s := range scenario.Load(t, "testdata/scenarios") {
		if !strings.HasSuffix(s.Name, ".mirror") {
			continue
		}
		t.Run(s.Name, func(t *testing.T) {
			t.Parallel()
			source := rig.NewSource(t, s.Setup)
			m := setups.ThroughKafka.Mirror(t, source)
			m.Broker = rig.OwnKafka(t)
			m.Sync("--topic-prefix", s.Prefix())
			for _, step := range slices.DeleteFunc(s.Steps, func(step string) bool { return strings.HasPrefix(step, `\`) }) {
				if scenario.ChangesCatalog(step) {
					m.Sync("--topic-prefix", s.Prefix())
				}
				source.Exec(step)
			}
			m.Sync("--topic-prefix", s.Prefix()) // it must equal its source, whatever its records lose

			topics := rig.NewCapture(t, source, m.Broker, s.Prefix())
			want := slices.DeleteFunc(markStreamed(s.Recorded(t)), func(line string) bool { return !strings.HasPrefix(line, s.Prefix()) })
			s.MustMatch(t, want, scenario.Transcribe(topics, topics.Records("."), false))
		})
	}
}
