// Package e2e tests the built binary against real servers. Build tags choose
// the setups that the scenarios run on: see docs/internals/testing.md.
package e2e

import (
	"os"
	"slices"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

// fewer returns the second under -short.
func fewer[T any](all, some T) T {
	if testing.Short() {
		return some
	}
	return all
}

// direct is for the tests that do not depend on the setup.
var direct = rig.Setup{Name: "duckdb", Target: rig.DuckDB}

// onNoSetup starts a test that would be the same on any, and so is left to make test.
func onNoSetup(t *testing.T) {
	if setups[0].Name != direct.Name {
		t.Skip("make test runs it")
	}
	t.Parallel()
}

// withLocal adds some setups that need no server, and so are left to make test.
func withLocal(some []rig.Setup, local ...rig.Setup) []rig.Setup {
	if setups[0].Name != direct.Name {
		return some
	}
	return slices.Concat(some, local)
}

// onEverySetup leaves out those that only combine the parts of the first two.
func onEverySetup(t *testing.T, scenario func(*testing.T, rig.Setup)) {
	onSetups(t, setups[:2], scenario)
}

// withRealKafka is for a long scenario: it leaves out the broker that stands in for one.
func withRealKafka(some []rig.Setup) []rig.Setup {
	return slices.DeleteFunc(slices.Clone(some), func(s rig.Setup) bool { return s.Name == "kfake-folder-duckdb" })
}

func onSetups(t *testing.T, setups []rig.Setup, scenario func(*testing.T, rig.Setup)) {
	t.Parallel()
	for _, setup := range setups {
		t.Run(setup.Name, func(t *testing.T) {
			t.Parallel()
			scenario(t, setup)
		})
	}
}
