//go:build interop

package postgres

import (
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

func TestResnapshotOnAStandbyIsParallelAndResumes(t *testing.T) {
	p := newPair(t, "16.14", fixture.SlowSnapshotTables+"; CREATE PUBLICATION p FOR TABLE a, b, c, t, z", "hot_standby_feedback=on")
	m := setups.Direct.Mirror(t, p.standby)
	m.Flags = []string{"--publication", "p"}
	p.whileActive(func() { m.Sync() })
	m.Must("resync --table t")
	process := m.Start("--copy-rate", "25")
	awaitTrue(t, p.standby, `SELECT count(*) = 4 FROM pg_stat_activity
		WHERE application_name LIKE 'tailrace%' AND backend_type = 'client backend' AND xact_start < now() - interval '300 ms'`)

	stop := fixture.KeepWriting(t, p.primary, "UPDATE t SET id = -id WHERE abs(id) = 100 + %d * 700 %% 2000")
	for range 3 {
		p.write()
		now := p.standby.Value("SELECT pg_last_wal_replay_lsn()")
		awaitTrue(t, p.standby, "SELECT confirmed_flush_lsn >= '"+now+"' FROM pg_replication_slots")
	}
	process.Kill()
	process = m.Start()
	m.AwaitDescribed("public.t following")
	stop()
	p.write()
	const totals = "SELECT concat(count(*), ' ', sum(id), ' ', sum(id * length(large))) FROM public.t"
	m.AwaitRows(totals, p.standby.Value(totals))
	m.Verify().MustSucceed(t)
	process.Stop()
	if log := process.Logged(); !strings.Contains(log, "resuming the re-snapshot") || strings.Contains(log, "after_rows=0") {
		t.Errorf("the re-snapshot did not go on from its rows:\n%s", log)
	}
}
