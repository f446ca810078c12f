package postgres

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

// burnWAL takes the log so many segments of 16 MB further.
func burnWAL(source *rig.Source, segments int) {
	for range segments {
		source.Exec("SELECT pg_current_xact_id()", "SELECT pg_switch_wal()")
	}
}

func TestTheSlotGuardWarnsAndThenGivesUpTheSlot(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSourceOn(t, rig.OwnServer(t, rig.SharedServer(t).Installation, "max_slot_wal_keep_size=128MB"), "", fixture.OneTable)
	m := setups.Direct.Mirror(t, source)
	process := m.Start()
	m.AwaitEqual()
	m.Must("suspend")
	source.Exec("DELETE FROM t WHERE id = 1")
	burnWAL(source, 6)
	process.AwaitOutput("limit=max_slot_wal_keep_size")
	m.AwaitDescribed("short of max_slot_wal_keep_size")
	if listed := rig.Run(t, "mirror", "slots", "--source", source.URL).MustSucceed(t).Stdout; !strings.Contains(listed, fmt.Sprintf("%s  %s  idle", source.Slots()[0], source.Name)) {
		t.Error(listed)
	}

	m.Must("alter --wal-ceiling 64MB")
	process.AwaitOutput("gave up the slot")
	if source.Slots() != nil {
		t.Error("the slot is still there")
	}
	m.Must("resume")
	m.AwaitEqual()
	process.Stop()
}

func TestAConnectorGivesUpItsSlotAtTheCeiling(t *testing.T) {
	t.Parallel()
	source := rig.NewSourceOn(t, rig.OwnServer(t, rig.SharedServer(t).Installation), "", fixture.OneTable)
	c := fixture.ConnectorOn(t, source, append(fixture.PlainJSON, "snapshot.mode=when_needed", "tailrace.slot.wal.ceiling.mb=64", "lsn.flush.mode=manual")...).Start()
	burnWAL(source, 6)
	c.AwaitOutput("gave up the slot")
	c.AwaitOutput("starting over with a snapshot")
	source.Exec("INSERT INTO t VALUES (3, 'three')")
	rig.Eventually(t, func() error { return c.Converged("t", "id", "v") })
}

func TestOtherTablesRecoverFromTheWALCeiling(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSourceOn(t, rig.OwnServer(t, rig.SharedServer(t).Installation), "", fixture.OneTable, "CREATE TABLE keyless (id int PRIMARY KEY); INSERT INTO keyless VALUES (1)")
	m := setups.Direct.Mirror(t, source)
	process := m.Start("--wal-ceiling", "64MB")
	m.AwaitEqual()
	source.Exec("ALTER TABLE keyless DROP CONSTRAINT keyless_pkey")
	m.AwaitDescribed("public.keyless quarantined")
	m.Must("suspend")
	source.Exec("DELETE FROM t WHERE id = 1")
	burnWAL(source, 6)
	process.AwaitOutput("gave up the slot")
	m.Must("resume")
	m.AwaitRows("SELECT id FROM public.t", "2")
	m.AwaitDescribed("state running", "public.t following", "public.keyless quarantined")
	m.MustHold("SELECT id FROM public.keyless", "1")
	source.Exec("UPDATE keyless SET id = 2; ALTER TABLE keyless ADD PRIMARY KEY (id)")
	m.AwaitEqual()
	process.Stop()
}
