//go:build interop

// Package upgrade tests that mirrors, connectors and clusters that the first release started
// go on with this one. It builds that release from the repository's history.
package upgrade

import (
	"os"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }
