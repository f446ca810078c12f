//go:build snowflake && !interop

package setups

import (
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

var (
	// ThroughKafka mirrors into DuckDB through a broker, which the tests of connectors use too.
	ThroughKafka = rig.Setup{Name: "kfake-folder-duckdb", Broker: rig.InProcessKafka, Stage: rig.Folder, Target: rig.DuckDB}
	// All lists the setups of this build.
	All = []rig.Setup{
		{Name: "s3-snowflake", Stage: realStage, Target: rig.Account},
		{Name: "kfake-s3-snowflake", Broker: rig.InProcessKafka, Stage: realStage, Target: rig.Account},
	}
	// ForPgbench lists the setups that run under pgbench with kills.
	ForPgbench = All
)

func init() { rig.Patience = time.Hour }

func realStage(t testing.TB) string { return rig.Setting(t, "TAILRACE_TEST_STAGE") }
