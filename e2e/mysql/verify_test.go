//go:build interop

package mysql

import (
	"strings"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fault"
	"github.com/tailrace-cdc/tailrace/e2e/internal/peer"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

func TestVerifyGivesWayToDDL(t *testing.T) {
	onBoth(t, func(t *testing.T, server *peer.MySQL) {
		db := rig.NewMySQL(t, server, largeTable)
		m := setups.Direct.Mirror(t, db.Source())
		m.Once().MustSucceed(t)
		link, stalled := fault.StallingMySQL(t, server.Address)
		m.SourceURL = strings.Replace(m.SourceURL, server.Address, link.Address, 1) + "?ssl-mode=DISABLED"
		verify := rig.Start(t, append([]string{"verify"}, m.Addresses()...)...)
		select {
		case <-stalled:
		case <-time.After(rig.Patience):
			t.Fatalf("verify has not read the table:\n%s", verify.Logged())
		}
		db.Exec("SET lock_wait_timeout = 30; ALTER TABLE t ADD n INT")
		if report := verify.Wait().MustSucceed(t).Stdout; !strings.Contains(report, ".t: equal, rows: 1000") {
			t.Error(report)
		}
	})
}
