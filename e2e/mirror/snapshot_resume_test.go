package mirror

import (
	"strconv"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

func TestACopyGoesOnAfterCrashes(t *testing.T) {
	setups.On(t, setups.WithLocal(setups.All[:2], setups.IcebergFolder), func(t *testing.T, setup rig.Setup) {
		source := rig.NewSource(t, fixture.SlowSnapshotTables)
		m := setup.Mirror(t, source)
		stop := fixture.KeepWriting(t, source, "UPDATE t SET v = v + 1 WHERE id = 2 + %d * 4 %% 400")
		fixture.KillAfterSnapshotCheckpoint(m)
		// Rows that are unread move to the pages that deleted ones leave, and rows that were read move on. No large value is in the log.
		source.Exec("DELETE FROM t WHERE id BETWEEN 10 AND 99 OR id BETWEEN 1500 AND 1510", "VACUUM t",
			"UPDATE t SET id = -id, pad = repeat(md5(id::text), 15) WHERE id BETWEEN 1900 AND 1999 OR id BETWEEN 100 AND 110", "UPDATE t SET v = -1 WHERE id % 200 = 0",
			"DELETE FROM b WHERE ctid = (SELECT min(ctid) FROM b)", "DELETE FROM c", "ALTER TABLE c ADD n int", "INSERT INTO c VALUES (1, 2)")
		fixture.KillAfterSnapshotCheckpoint(m)
		source.Exec("DELETE FROM t WHERE id IN (-1900, 3, 1801)", "INSERT INTO t VALUES (10, 0), (1500, 0)", "UPDATE a SET id = 2", "INSERT INTO z VALUES (2)")
		process := m.Start()
		process.AwaitOutput("msg=streaming")
		stop()
		m.AwaitEqual()
		process.Stop()

		_, rest, _ := strings.Cut(process.Wait().Stderr, `msg="resuming the snapshot" table=public.t`)
		_, rest, _ = strings.Cut(rest, "msg=copied table=public.t rows=")
		if rows, err := strconv.Atoi(strings.SplitN(rest, "\n", 2)[0]); err != nil || rows > 2000-256 {
			t.Errorf("the last run read %d rows: %v", rows, err)
		}
		deletes := `SELECT count(*) FROM public.t$changes WHERE id = 20 AND _change_type = 'D' AND NOT _is_update`
		if m.InLake() {
			deletes = "SELECT count(*) FROM public.t_changes WHERE id = 20 AND _op = 'D'"
		}
		m.MustHold(deletes, "1")
		source.Exec("DELETE FROM t WHERE id = 1")
		m.Sync()
	})
}

func TestADraftThatNoLongerHoldsIsNotUsed(t *testing.T) {
	setups.OnNone(t)
	for meanwhile, says := range map[string]string{
		"DROP TABLE t":  "is gone, or no longer selected",
		"VACUUM FULL t": `its snapshot starts over" table=public.t`,
		"SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE database = current_database()": "the interrupted snapshot starts over",
	} {
		t.Run(strings.Fields(meanwhile)[0], func(t *testing.T) {
			t.Parallel()
			source := rig.NewSource(t, fixture.SlowSnapshotTables)
			m := setups.Direct.Mirror(t, source)
			fixture.KillAfterSnapshotCheckpoint(m)
			source.Exec("DELETE FROM t WHERE id BETWEEN 10 AND 99", meanwhile)
			if said := m.Once().MustSucceed(t).Stderr; !strings.Contains(said, says) {
				t.Error(said)
			}
			if err := m.Compare(); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestARecopyGoesOnWithoutItsFlag(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, fixture.SlowSnapshotTables)
	m := setups.Direct.Mirror(t, source)
	m.Sync()
	fixture.KillAfterSnapshotCheckpoint(m, "--recopy")
	source.Exec("DELETE FROM t WHERE id = 1")
	m.Sync()
}

func TestAMirrorsCopyInChunksUnderWritesAndVacuumFull(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, fixture.ManyChunks)
	m := setups.Direct.Mirror(t, source)
	stop := fixture.KeepWriting(t, source, "UPDATE t SET v = v + 1 WHERE id = 1 + %d * 37 %% 2000")
	process := m.Start("--copy-rate", "500")
	process.AwaitOutput("msg=copied table=public.a")
	source.Exec("VACUUM FULL t")
	stop()
	m.AwaitEqual()
	process.Stop()
}
