package connect

import (
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

func TestConnectorReportsATruncateThatOnlyTheDefaultSkips(t *testing.T) {
	t.Parallel()
	for property, reports := range map[string]bool{"tombstones.on.delete=true": true, "skipped.operations=t": false, "skipped.operations=none": false} {
		t.Run(property, func(t *testing.T) {
			t.Parallel()
			source := rig.NewSource(t, fixture.OneTable)
			c := fixture.ConnectorOn(t, source, property).Start()
			source.Exec("TRUNCATE t")
			c.CatchUp()
			if reports {
				c.AwaitOutput("set skipped.operations to none")
			} else if output := c.AwaitOutput(""); strings.Contains(output, "TRUNCATE") {
				t.Errorf("the log has a warning that the config has answered:\n%s", output)
			}
		})
	}
}
