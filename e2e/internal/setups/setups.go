// Package setups says which brokers, staging areas and targets the end-to-end scenarios run on.
// Build tags choose them: none for make test, interop for make interop, and snowflake for
// make test-snowflake. See docs/internals/testing.md.
package setups

import (
	"slices"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

// These setups need no server but the source, and are the same under every build tag.
var (
	// Direct mirrors straight into DuckDB. It is for the tests that do not depend on the setup.
	Direct = rig.Setup{Name: "duckdb", Target: rig.DuckDB}
	// IcebergFolder mirrors into Iceberg tables in a local folder.
	IcebergFolder = rig.Setup{Name: "iceberg-folder", Target: rig.LakeInFolder}
)

// On runs a scenario on each of the given setups, in parallel.
func On(t *testing.T, some []rig.Setup, scenario func(*testing.T, rig.Setup)) {
	t.Parallel()
	for _, setup := range some {
		t.Run(setup.Name, func(t *testing.T) {
			t.Parallel()
			scenario(t, setup)
		})
	}
}

// OnEvery runs a scenario on the first two of All. The others only combine the parts of those two.
func OnEvery(t *testing.T, scenario func(*testing.T, rig.Setup)) {
	On(t, All[:2], scenario)
}

// OnNone starts a parallel test that would be the same on any setup, and so is left to make test.
func OnNone(t *testing.T) {
	if All[0].Name != Direct.Name {
		t.Skip("make test runs it")
	}
	t.Parallel()
}

// WithLocal adds the given setups, which need no server, and so are left to make test.
func WithLocal(some []rig.Setup, local ...rig.Setup) []rig.Setup {
	if All[0].Name != Direct.Name {
		return some
	}
	return slices.Concat(some, local)
}

// WithRealKafka is for a long scenario: it leaves out the setup whose broker is a stand-in.
func WithRealKafka(some []rig.Setup) []rig.Setup {
	return slices.DeleteFunc(slices.Clone(some), func(s rig.Setup) bool { return s.Name == "kfake-folder-duckdb" })
}

// Fewer returns all, or some under -short.
func Fewer[T any](all, some T) T {
	if testing.Short() {
		return some
	}
	return all
}
