// Package topics tests mirrors whose source is Kafka topics in Debezium's format: each converter,
// routed topics, expired records and values that the format cannot hold.
package topics

import (
	"os"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }
