package connect

import (
	"fmt"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

// awaitPublished waits until a publication has just these tables.
func awaitPublished(t *testing.T, source *rig.Source, publication, want string) {
	t.Helper()
	rig.Eventually(t, func() error {
		got := source.Value("SELECT coalesce(string_agg(tablename, ' ' ORDER BY tablename), '') FROM pg_publication_tables WHERE pubname = '" + publication + "'")
		if got != want {
			return fmt.Errorf("publication %s has the tables %q, and not %q", publication, got, want)
		}
		return nil
	})
}

func TestFilteredPublicationFollowsItsTables(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, fixture.OneTable)
	c := fixture.ConnectorOn(t, source, "publication.autocreate.mode=filtered", "table.include.list=public.t.*").Start()
	source.Exec("DROP TABLE t; CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t SELECT generate_series(1, 3), 'new'",
		"CREATE TABLE t_keyless (id int); INSERT INTO t_keyless VALUES (1)")
	fixture.MustConverge(t, c, "t", "id", "v")
	fixture.MustConverge(t, c, "t_keyless", "id")
	c.AwaitOutput(`level=ERROR msg="a table's changes are not sent"`)
	source.Exec("DELETE FROM t WHERE id = 1", "UPDATE t_keyless SET id = id", "INSERT INTO t_keyless VALUES (2)")
	fixture.MustConverge(t, c, "t", "id", "v")
	fixture.MustConverge(t, c, "t_keyless", "id")

	// This row is written before its table is published, and committed after.
	c.Stop()
	source.Exec("CREATE TABLE t_late (id int PRIMARY KEY); INSERT INTO t_late VALUES (1)")
	writer := source.Session()
	writer.Exec("BEGIN; INSERT INTO t_late VALUES (2)")
	c.Start()
	awaitPublished(t, source, c.Config["publication.name"], "t t_late")
	c.Kill()
	c.Start()
	writer.Exec("COMMIT")
	fixture.MustConverge(t, c, "t_late", "id")

	source.Exec("ALTER TABLE t_late RENAME TO other", "ALTER TABLE t DROP CONSTRAINT t_pkey")
	awaitPublished(t, source, c.Config["publication.name"], "")
	source.Exec("UPDATE t SET v = 'keyless'", "ALTER TABLE t ADD PRIMARY KEY (id)")
	fixture.MustConverge(t, c, "t", "id", "v")
}

// sharing returns a connector that keeps the filtered publication named older.
func sharing(t *testing.T, source *rig.Source, properties ...string) *rig.Tailrace {
	return fixture.ConnectorOn(t, source, append(properties, "publication.name=older", "publication.autocreate.mode=filtered", "tailrace.table.inserts.only.list=.*")...)
}

func createSlot(c *rig.Tailrace) {
	c.Source.Exec("SELECT pg_create_logical_replication_slot('" + c.Config["slot.name"] + "', 'pgoutput')")
}

func TestKeylessTableLeavesAnOlderFilteredPublication(t *testing.T) {
	t.Parallel()
	for _, first := range []string{"with a slot", "new"} {
		t.Run(first, func(t *testing.T) {
			t.Parallel()
			source := rig.NewSource(t, fixture.OneTable, "CREATE TABLE keyless (id int); CREATE PUBLICATION older FOR TABLE t, keyless")
			c, behind := sharing(t, source, "snapshot.mode=no_data"), sharing(t, source, "snapshot.mode=no_data")
			createSlot(behind)
			source.Exec("INSERT INTO keyless VALUES (-2)")
			if first == "with a slot" {
				createSlot(c)
			}
			c.Start()
			var want []string
			rig.Eventually(t, func() error {
				source.Exec(fmt.Sprintf("INSERT INTO keyless VALUES (%d)", len(want)))
				want = append(want, fmt.Sprint("c ", len(want)))
				return source.Try("UPDATE keyless SET id = id")
			})
			source.Exec("INSERT INTO keyless VALUES (-1)")
			want = append(want, "c -1")
			c.CatchUp()
			c.MustHave("keyless", "id", want...)
			behind.Start().CatchUp()
			behind.MustHave("keyless", "id", append([]string{"c -2"}, want...)...)
		})
	}
}

func TestTableStaysInAPublicationThatAnotherSlotReads(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, fixture.OneTable, "CREATE TABLE theirs (id int PRIMARY KEY); CREATE PUBLICATION older FOR TABLE t, theirs")
	other := fixture.ConnectorOn(t, source, "publication.name=older", "publication.autocreate.mode=disabled").Start()
	other.AwaitSender("")
	sharing(t, source, "table.include.list=public.t").Start().AwaitOutput("a table stays in the publication")
	source.Exec("INSERT INTO theirs VALUES (1)")
	other.CatchUp()
	other.MustHave("theirs", "id", "c 1")
}

// The steps are those of the migration guide.
func TestWayBackToDebeziumLosesNoInsert(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, fixture.OneTable, "CREATE TABLE keyless (id int)")
	c := sharing(t, source).Start()
	c.Stop()
	source.Exec("INSERT INTO keyless VALUES (1)")
	c.Set("publication.autocreate.mode=disabled")
	c.Start()
	source.Exec("ALTER PUBLICATION older ADD TABLE keyless", "INSERT INTO keyless VALUES (2)")
	c.CatchUp()
	c.Stop()
	c.MustHave("keyless", "id", "c 1", "c 2")
	source.Exec("INSERT INTO keyless VALUES (3)", "DROP PUBLICATION older_tailrace_inserts")
	awaitInactive := "SELECT 1 / count(*) FROM pg_replication_slots WHERE NOT active AND database = current_database()"
	rig.Eventually(t, func() error { return source.Try(awaitInactive) })
	inserts := source.Value("SELECT count(*) FROM pg_logical_slot_peek_binary_changes('" + c.Config["slot.name"] +
		"', NULL, NULL, 'proto_version', '1', 'publication_names', 'older') WHERE get_byte(data, 0) = ascii('I')")
	if inserts != "1" {
		t.Errorf("the slot has %s inserts for a reader of the main publication", inserts)
	}
}

// sourceWithRowFilters is on a Postgres that has row filters and column lists.
func sourceWithRowFilters(t *testing.T, setup ...string) *rig.Source {
	source := rig.NewSource(t)
	if source.Value("SELECT current_setting('server_version_num') >= '15'") == "f" {
		source = rig.NewSourceOn(t, rig.ExtendedServer(t), "")
	}
	source.Exec(setup...)
	return source
}

func TestConnectorKeepsAColumnListAndARowFilter(t *testing.T) {
	t.Parallel()
	const columns = " (id int, ssn text); "
	insert := func(id int) string {
		return fmt.Sprintf("INSERT INTO a VALUES (%d, 'secret'), (-%[1]d, 'secret'); INSERT INTO b VALUES (%[1]d, 'secret'), (-%[1]d, 'secret')", id)
	}
	source := sourceWithRowFilters(t, "CREATE TABLE a"+columns+"CREATE TABLE b"+columns+"ALTER TABLE a ADD PRIMARY KEY (id)", insert(1),
		"CREATE PUBLICATION older FOR TABLE a (id) WHERE (id > 0)", "CREATE PUBLICATION older_tailrace_inserts FOR TABLE b (id) WHERE (id > 0) WITH (publish = 'insert')")
	c := sharing(t, source, fixture.PlainJSON...).Start()
	source.Exec("ALTER TABLE a DROP CONSTRAINT a_pkey; ALTER TABLE b ADD PRIMARY KEY (id)")
	c.AwaitOutput("table public.a fail")
	c.AwaitOutput("table public.b has a column list or a row filter")
	source.Exec(insert(2))
	c.CatchUp()
	mustSendNoSecret(t, c)
	c.MustHave("a", "id", "r 1", "c 2")
	c.MustHave("b", "id", "r 1", "c 2")
}

func TestPublicationOfAllTablesIsMadeOnlyWhenNoWriteWouldFail(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, fixture.OneTable, "CREATE TABLE keyless (id int); CREATE UNLOGGED TABLE unlogged (id int)")
	onlyInserts := fixture.ConnectorOn(t, source, "skipped.operations=u,d").Start()
	source.Exec("INSERT INTO keyless VALUES (1); UPDATE keyless SET id = 2")
	onlyInserts.CatchUp()
	onlyInserts.MustHave("keyless", "id", "c 1")
	onlyInserts.Stop()

	c := fixture.ConnectorOn(t, source, "replica.identity.autoset.values=public.keyless:FULL")
	worker, connector := c.Files()
	fixture.MustFind(t, fixture.Check(t, connector, "--worker-file", worker), "ok offsets: starts with a snapshot")
	c.Start()
	source.Exec("UPDATE keyless SET id = 3", "CREATE TABLE later (id int)")
	c.AwaitOutput("table public.later fail, because the table has no replica identity; give it a primary key")
	source.Exec("ALTER TABLE t DROP CONSTRAINT t_pkey")
	c.AwaitOutput("table public.t fail")
}

func TestConnectorReportsARowFilterThatFailsUpdates(t *testing.T) {
	t.Parallel()
	source := sourceWithRowFilters(t, fixture.OneTable, "CREATE PUBLICATION p FOR TABLE t WHERE (v = 'one')")
	c := fixture.ConnectorOn(t, source, "publication.name=p")
	worker, connector := c.Files()
	fixture.MustFind(t, fixture.Check(t, connector, "--worker-file", worker), "problem tables: public.t")
	c.Launch().AwaitOutput("makes the application's writes fail")
}

func TestConnectorRefusesATableWhoseChangesWouldNeverCome(t *testing.T) {
	t.Parallel()
	for phrase, setup := range map[string]string{
		"inheritance parent": "CREATE TABLE p (id int PRIMARY KEY); CREATE TABLE chunk (PRIMARY KEY (id)) INHERITS (p)",
		"its partitions":     "CREATE TABLE p (id int PRIMARY KEY) PARTITION BY LIST (id); CREATE TABLE part PARTITION OF p DEFAULT",
		// This table stands in for the catalog of Citus.
		"Citus table": "CREATE TABLE p (id int PRIMARY KEY); SET LOCAL allow_system_table_mods = on; CREATE TABLE pg_catalog.pg_dist_partition AS SELECT 'p'::regclass AS logicalrelid",
	} {
		fixture.ConnectorOn(t, rig.NewSource(t, setup), "table.include.list=public.p").Launch().Wait().MustFail(t, "public.p", phrase)
	}
}
