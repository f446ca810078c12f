package mirror

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

func TestRowsOfAShardWithoutSoftDeletesAreNotDeleted(t *testing.T) {
	setups.OnNone(t)
	marking, plain := setups.Direct.Mirror(t, rig.NewSource(t, fixture.OneTable)), setups.Direct.Mirror(t, rig.NewSource(t, fixture.OneTable))
	plain.Target = marking.Target
	marking.Once("--rename", "public*.*=app.*", "--soft-delete").MustSucceed(t)
	plain.Once("--rename", "public*.*=app.*").MustSucceed(t)
	plain.MustHold("SELECT count(*) FROM app.t WHERE NOT _deleted", plain.Source.Value("SELECT 2 * count(*) FROM t"))
}
