package mirror

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

// dropOnlySlot waits for the server to notice that the slot's reader has ended.
func dropOnlySlot(t *testing.T, source *rig.Source) {
	t.Helper()
	rig.Eventually(t, func() error { return source.Try("SELECT pg_drop_replication_slot('" + source.Slots()[0] + "')") })
}

func TestOtherTablesRecoverFromAGap(t *testing.T) {
	setups.On(t, setups.WithLocal(nil, setups.Direct, rig.Setup{Name: "iceberg", Target: rig.LakeInFolder}), func(t *testing.T, setup rig.Setup) {
		source := rig.NewSource(t, fixture.OneTable, `
			CREATE TABLE keyless (id int PRIMARY KEY); INSERT INTO keyless VALUES (1);
			CREATE TABLE gone (id int PRIMARY KEY, pin text); CREATE TABLE moved (id int PRIMARY KEY)`)
		m := setup.Mirror(t, source)
		m.Flags = []string{"--tables", "t,keyless,gone,moved", "--exclude-columns", "gone.pin", "--on-gap", "recopy"}
		m.Once().MustSucceed(t)

		dropOnlySlot(t, source)
		source.Exec("ALTER TABLE keyless DROP CONSTRAINT keyless_pkey; DROP TABLE gone; ALTER TABLE moved RENAME TO renamed; INSERT INTO renamed VALUES (1)")
		for _, flags := range [][]string{nil, {"--recopy"}} {
			source.Exec("UPDATE t SET v = v || '!'")
			m.Once(flags...).MustFail(t, "public.keyless", "quarantined")
			if err := m.Compare("public.t", "public.renamed", "public.keyless"); err != nil {
				t.Fatal(err)
			}
			source.Exec("UPDATE keyless SET id = id")
		}
		source.Exec("UPDATE keyless SET id = 2; ALTER TABLE keyless ADD PRIMARY KEY (id)")
		m.Sync()
	})
}

func TestTableThatCannotBePublishedStopsNoNewSnapshot(t *testing.T) {
	setups.OnNone(t)
	role := rig.UniqueName()
	source := rig.NewSource(t, fixture.OneTable, "CREATE ROLE "+role+" LOGIN REPLICATION PASSWORD 'p' IN ROLE pg_read_all_data; ALTER TABLE t OWNER TO "+role)
	source.Exec("GRANT CREATE ON DATABASE " + source.Name + " TO " + role)
	m := setups.Direct.Mirror(t, source)
	m.SourceURL = source.URLAs(role, "p")
	m.Sync()
	source.Exec("DROP PUBLICATION tailrace_"+source.Name, "CREATE TABLE foreign_owned (id int PRIMARY KEY); UPDATE t SET v = 'new'")
	m.Once("--on-gap", "recopy").MustFail(t, "public.foreign_owned", "does not own")
	if err := m.Compare("public.t"); err != nil {
		t.Error(err)
	}
}
