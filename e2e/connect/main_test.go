// Package connect tests the worker and its Postgres connector: the REST API, clusters, snapshots,
// signals, publications and masks, and the records, compared with those that Debezium writes.
package connect

import (
	"os"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }
