//go:build interop

// Package snowflake tests what is particular to a Snowflake target, on the emulator: applying batches,
// automatic recovery, grants, policies and collations. Package mirror has the scenarios for every target.
package snowflake

import (
	"os"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }
