//go:build !interop && !snowflake

package setups

import (
	"os"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

var (
	// ThroughKafka mirrors into DuckDB through a broker, which the tests of connectors use too.
	ThroughKafka = rig.Setup{Name: "kfake-folder-duckdb", Broker: standInBroker, Stage: rig.Folder, Target: rig.DuckDB}
	// All lists the setups of this build.
	All = []rig.Setup{Direct, ThroughKafka}
	// ForPgbench lists the setups that run under pgbench with kills.
	ForPgbench = All
)

// interopFollows is set for a make test that leaves out what make interop repeats.
const interopFollows = "TAILRACE_INTEROP_FOLLOWS"

func standInBroker(t testing.TB) string {
	if os.Getenv(interopFollows) != "" {
		t.Skip("make interop runs it on Apache Kafka")
	}
	return rig.InProcessKafka(t)
}
