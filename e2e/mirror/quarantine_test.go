package mirror

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

func statuses(m *rig.Mirror) string {
	return "SELECT source_table, status FROM " + m.Own("tables") + " ORDER BY source_table"
}

func TestUnfitValueQuarantinesOneTable(t *testing.T) {
	setups.OnEvery(t, func(t *testing.T, setup rig.Setup) {
		source := rig.NewSource(t, fixture.OneTable, "CREATE TABLE u (id int PRIMARY KEY, n numeric(5, 2)); INSERT INTO u VALUES (1, 1), (2, 'NaN'), (3, 3)")
		m := setup.Mirror(t, source)
		m.Once().MustFail(t, "public.u is quarantined", "key id=2, column n holds NaN")
		m.MustHold(statuses(m), "public.t following", "public.u quarantined")

		process := m.Start()
		source.Exec("UPDATE u SET n = 2 WHERE id = 2")
		m.AwaitEqual()

		source.Exec("DELETE FROM u WHERE id = 3", "TRUNCATE u; INSERT INTO u VALUES (4, 4), (5, 'NaN'); DELETE FROM t WHERE id = 1")
		m.AwaitRows("SELECT id FROM public.t", "2")
		m.MustHold("SELECT id FROM public.u ORDER BY id", "1", "2") // with no part of that transaction
		m.MustHold("SELECT id FROM public.u$live ORDER BY id", "1", "2")
		m.MustHold("SELECT status FROM "+m.Own("tables")+" WHERE reason LIKE '%key id=5, column n holds NaN%'", "quarantined")

		source.Exec("DELETE FROM u WHERE id = 5")
		m.AwaitEqual()
		m.AwaitRows(statuses(m), "public.t following", "public.u following")
		process.Stop()
	})
}

func TestTableWithoutIdentityIsQuarantinedAndStaysWritable(t *testing.T) {
	t.Parallel()
	source, m := fixture.MirrorOfOneTable(t, setups.ThroughKafka)
	process := m.Start()
	process.AwaitOutput("streaming")
	source.Exec("ALTER TABLE t DROP CONSTRAINT t_pkey; CREATE TABLE bare (v int); INSERT INTO bare VALUES (1)")
	m.AwaitRows(statuses(m), "public.bare quarantined", "public.t quarantined")
	source.Exec("DELETE FROM t WHERE id = 1; UPDATE bare SET v = 2", "ALTER TABLE t ADD PRIMARY KEY (v); ALTER TABLE bare REPLICA IDENTITY FULL")
	m.AwaitEqual()
	process.Stop()
}
