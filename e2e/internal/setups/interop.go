//go:build interop

package setups

import "github.com/tailrace-cdc/tailrace/e2e/internal/rig"

var (
	// ThroughKafka mirrors into DuckDB through a broker, which the tests of connectors use too.
	ThroughKafka = rig.Setup{Name: "kafka-s3-duckdb", Broker: rig.ApacheKafka, Stage: rig.Bucket, Target: rig.DuckDB}
	// Emulated mirrors into the Snowflake emulator through an S3 server.
	Emulated = rig.Setup{Name: "s3-emulator", Stage: rig.Bucket, Target: rig.Emulated}
	// All lists the setups of this build.
	All = []rig.Setup{
		ThroughKafka,
		Emulated,
		{Name: "kafka-s3-emulator", Broker: rig.ApacheKafka, Stage: rig.Bucket, Target: rig.Emulated},
	}
	// ForPgbench holds the one setup that has the whole pipeline.
	ForPgbench = All[2:]
)
