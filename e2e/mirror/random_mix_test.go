package mirror

import (
	"fmt"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

// The setups take turns. The emulator's pipe adds the unkind delivery.
func TestRandomMixes(t *testing.T) { playMixes(t, fixture.PlayMix) }

func TestRandomMixesWithRandomOptions(t *testing.T) { playMixes(t, fixture.PlayShapedMix) }

func playMixes(t *testing.T, play func(*testing.T, rig.Setup, uint64)) {
	t.Parallel()
	for n := range uint64(*fixture.Mixes) {
		seed := *fixture.FirstMix + n
		setup := setups.All[seed%uint64(len(setups.All))]
		t.Run(fmt.Sprint("seed-", seed, "-", setup.Name), func(t *testing.T) {
			t.Parallel()
			play(t, setup, seed)
		})
	}
}
