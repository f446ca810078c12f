//go:build interop

// Package mysql tests the built binary against real MySQL and MariaDB.
package mysql

import (
	"os"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/peer"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

var (
	throughKafka = rig.Setup{Name: "kafka-duckdb", Broker: rig.ApacheKafka, Stage: rig.Folder, Target: rig.DuckDB}
	lake         = rig.Setup{Name: "iceberg", Target: rig.LakeInFolder}
)

func onBoth(t *testing.T, scenario func(*testing.T, *peer.MySQL)) {
	t.Parallel()
	for name, server := range map[string]func(testing.TB) *peer.MySQL{"mysql": rig.SharedMySQL, "mariadb": rig.SharedMariaDB} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scenario(t, server(t))
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
