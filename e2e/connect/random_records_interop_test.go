//go:build interop

package connect

import (
	"flag"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/scenario"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

var (
	seeds     = flag.Int("seeds", 10, "how many random scenarios to compare with Debezium")
	firstSeed = flag.Uint64("first-seed", 1, "the seed of the first")
)

func TestRandomRecordsMatchDebezium(t *testing.T) {
	t.Parallel()
	for n := range setups.Fewer(uint64(*seeds), 3) {
		s := scenario.Generate(*firstSeed + n)
		t.Run(s.Name, func(t *testing.T) {
			t.Parallel()
			t.Cleanup(func() {
				if t.Failed() {
					t.Log(s.Config, s.Setup, s.Steps)
				}
			})
			s.Live(t, rig.ExtendedServer(t))
		})
	}
}
