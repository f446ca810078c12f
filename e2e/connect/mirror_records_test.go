package connect

import (
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/scenario"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

// withSchemas lists the scenarios with schemas whose settings a mirror can have too.
var withSchemas = []string{
	"changes.defaults", "defaults.nulls", "keys.defaults", "missing.defaults", "types.defaults", "types.structured",
	"edges.defaults", "edges.connect", "edges.micros", "edges.nanos", "edges.structured",
}

// mirrorScenario plays a scenario through a mirror that has the scenario's modes. It returns the mirror's topics, and
// what Debezium has written to them.
func mirrorScenario(t *testing.T, s scenario.Scenario, flags ...string) (topics *rig.Capture, debezium []string) {
	source := rig.NewSource(t, s.Setup)
	m := setups.ThroughKafka.Mirror(t, source)
	m.Broker, m.Flags = rig.OwnKafka(t), append([]string{"--topic-prefix", s.Prefix(), "--unbounded-numeric", "text"}, flags...)
	for _, line := range s.Config {
		if key, mode, _ := strings.Cut(line, "="); key == "decimal.handling.mode" || key == "time.precision.mode" {
			m.Flags = append(m.Flags, "--"+strings.ReplaceAll(key, ".", "-"), mode)
		}
	}
	m.Sync()
	for _, step := range slices.DeleteFunc(s.Steps, func(step string) bool { return strings.HasPrefix(step, `\`) }) {
		if scenario.ChangesCatalog(step) {
			m.Sync()
		}
		source.Exec(step)
	}
	m.Sync() // it must equal its source, whatever its records lose

	debezium = slices.DeleteFunc(markStreamed(s.Recorded(t)), func(line string) bool { return !strings.HasPrefix(line, s.Prefix()) })
	return rig.NewCapture(t, source, m.Broker, s.Prefix()), debezium
}

// A variant named mirror has JSON without schemas.
func TestMirrorsTopicsMatchDebeziumsRecording(t *testing.T) {
	t.Parallel()
	for _, s := range scenario.Load(t, "testdata/scenarios") {
		flags := []string{"--decimal-handling-mode", "precise"}
		if slices.Contains(withSchemas, s.Name) {
			flags = []string{"--topic-format", "connect-json"}
		} else if !strings.HasSuffix(s.Name, ".mirror") {
			continue
		}
		t.Run(s.Name, func(t *testing.T) {
			t.Parallel()
			topics, debezium := mirrorScenario(t, s, flags...)
			s.MustMatch(t, debezium, scenario.Transcribe(topics, topics.Records("."), false))
		})
	}
}
