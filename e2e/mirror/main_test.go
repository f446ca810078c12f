// Package mirror tests mirrors of Postgres: snapshots, values, schema changes, excluded columns,
// restarts, ownership, verify and the other commands. Most scenarios run on each of the setups
// that the build tags choose, and so on Snowflake as well as on DuckDB.
package mirror

import (
	"os"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }
