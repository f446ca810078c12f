package mirror

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

func TestAMoveToAnotherServerNeedsNoNewCopy(t *testing.T) {
	setups.OnNone(t)
	for _, setup := range []rig.Setup{setups.Direct, setups.IcebergFolder} {
		t.Run(setup.Name, func(t *testing.T) {
			t.Parallel()
			source := rig.NewSource(t, fixture.MovedTables)
			m := setup.Mirror(t, source)
			m.Flags = []string{"--name", source.Name}
			m.Sync()
			m.SourceURL = rig.NewSource(t, fixture.MovedTables).URL
			m.Do("attach").MustFail(t, "still has its slot in database "+source.Name)
			next := rig.NewSourceOn(t, rig.OwnServer(t, rig.SharedServer(t).Installation), "")
			next.Restore(source)
			next = next.Under(source.Name)

			next.Exec("ALTER TABLE t RENAME v TO w")
			m.SourceURL = next.URL
			m.Do("attach").MustFail(t, "table public.t has other columns")
			next.Exec("ALTER TABLE t RENAME w TO v")
			if next.Slots() != nil {
				t.Error("a refusal has left a slot")
			}
			fixture.AttachTo(t, m, next)
		})
	}
}
