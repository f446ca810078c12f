package mirror

import (
	"fmt"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

// The setups take turns. The emulator's pipe adds the unkind delivery.
func TestRandomMixes(t *testing.T) {
	t.Parallel()
	for n := range uint64(*fixture.Mixes) {
		seed := *fixture.FirstMix + n
		setup := setups.All[seed%uint64(len(setups.All))]
		t.Run(fmt.Sprint("seed-", seed, "-", setup.Name), func(t *testing.T) {
			t.Parallel()
			fixture.PlayMix(t, setup, seed)
		})
	}
}
