//go:build interop

package mysql

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/peer"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

func TestTheStatusOfAnIdleSourceAdvances(t *testing.T) {
	onBoth(t, func(t *testing.T, server *peer.MySQL) {
		db := rig.NewMySQL(t, server, "CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)")
		m := setups.Direct.Mirror(t, db.Source())
		status := fixture.StatusSince(m)
		m.Sync()
		m.MustHold(status, db.Name+".t following merged fresh")
		m.Start()
		m.AwaitRows(fixture.StatusSince(m), db.Name+".t following quiet fresh")
	})
}
