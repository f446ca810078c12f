// Package iceberg tests mirrors into Iceberg: the changelogs, the catalogs, and what DuckDB,
// PyIceberg and Snowflake read from them.
package iceberg

import (
	"os"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }
