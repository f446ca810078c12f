//go:build interop

package upgrade

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

func TestAMirrorOfTheFirstReleaseGetsAStatusAndOtherNames(t *testing.T) {
	setups.On(t, []rig.Setup{setups.Direct, setups.Emulated}, func(t *testing.T, setup rig.Setup) {
		source := rig.NewSource(t, "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
		m := setup.Mirror(t, source)
		rig.WithFirstRelease(t, func() { mustSnapshot(t, m) })
		status := fixture.StatusSince(m)
		mustGoOn(t, m)
		m.MustHold(status, "public.t following <NULL> fresh")

		m.Once("--rename", "public.*=shop.*").MustSucceed(t)
		m.MustHold("SELECT * FROM shop.t$live", fixture.SourceRows(t, source, "TABLE t")...)
		m.MustHold("SELECT change_type FROM "+m.Own("schema_changes"), "rename target")
	})
}
