package connect

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

func TestConnectorRepeatsNothingAfterACleanStop(t *testing.T) {
	t.Parallel()
	for name, worker := range map[string]map[string]string{
		"file":  {},
		"topic": {"group.id": "g", "offset.storage.topic": rig.UniqueName(), "offset.storage.replication.factor": "1", "offset.storage.partitions": "3"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source := rig.NewSource(t, fixture.OneTable)
			c := fixture.ConnectorOn(t, source)
			maps.Copy(c.Worker, worker)
			c.Worker["offset.flush.interval.ms"] = "60000"
			want := []string{"r 1", "r 2"}
			for id := 3; id < 6; id++ { // on a quiet server, a commit and the next insert can share an LSN
				c.Start()
				source.Exec(fmt.Sprintf("INSERT INTO t VALUES (%d)", id))
				rig.Eventually(t, func() error { return c.Converged("t", "id") })
				c.Stop()
				want = append(want, fmt.Sprint("c ", id))
			}
			source.Exec("INSERT INTO t VALUES (6)")
			c.Start().CatchUp()
			c.MustHave("t", "id", append(want, "c 6")...)
		})
	}
}

func TestConnectorLosesNothingWhenKilled(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, "CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t SELECT generate_series(1, 20000), 0")
	c := fixture.ConnectorOn(t, source, "value.converter=JsonConverter", "value.converter.schemas.enable=false")
	c.Launch().AwaitOutput("creating the replication slot")
	for round := 1; round <= 6; round++ {
		source.Exec(
			// The rows of a COPY share LSNs.
			fmt.Sprintf("COPY t (id) FROM PROGRAM 'seq %d %d'", 20001+5000*round, 25000+5000*round),
			fmt.Sprintf("DELETE FROM t WHERE id %% 100 = %d; UPDATE t SET v = %[1]d WHERE id %% 10 = 0", round))
		time.Sleep(rand.N(150 * time.Millisecond))
		c.Kill()
		c.Launch()
	}
	fixture.MustConverge(t, c, "t", "id", "v")
}

func TestConnectorNamesAGap(t *testing.T) {
	t.Parallel()
	for name, tamper := range map[string]string{
		"is gone":            "SELECT pg_drop_replication_slot('%s')",
		"moved or made anew": "SELECT pg_replication_slot_advance('%s', pg_current_wal_flush_lsn())",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source := rig.NewSource(t, fixture.OneTable)
			c := fixture.ConnectorOn(t, source).Start()
			c.Stop()
			source.Exec("INSERT INTO t VALUES (3)", fmt.Sprintf(tamper, c.Config["slot.name"]))
			c.Launch().Wait().MustFail(t, name, "snapshot.mode=when_needed")

			c.Set("snapshot.mode=when_needed")
			c.Start().Stop()
			source.Exec("INSERT INTO t VALUES (4)")
			c.Start().CatchUp()
			c.MustHave("t", "id", "r 1", "r 2", "r 1", "r 2", "r 3", "c 4")
		})
	}
}

func TestAConnectorThatRecoversFromAGapIsNotRefusedAsANewOne(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, fixture.OneTable)
	c := fixture.ConnectorOn(t, source, "publication.autocreate.mode=filtered", "snapshot.mode=when_needed").Start()
	c.Stop()
	source.Exec("CREATE TABLE keyless AS SELECT 7 AS v", fmt.Sprintf("SELECT pg_drop_replication_slot('%s')", c.Config["slot.name"]))
	c.Start().CatchUp()
	c.MustHave("t", "id", "r 1", "r 2", "r 1", "r 2")
}

func TestRepeatedSnapshotFollowsTheDeletesBeforeIt(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, fixture.OneTable)
	c := fixture.ConnectorOn(t, source, "snapshot.mode=always").Start()
	c.Stop()
	source.Exec("DELETE FROM t WHERE id = 1")
	c.Start()
	source.Exec("INSERT INTO t VALUES (3)")
	c.CatchUp()
	c.MustHave("t", "id", "r 1", "r 2", "d 1", "r 2", "c 3")
}

func TestSlotThatSomeoneElseMade(t *testing.T) {
	t.Parallel()
	for mode, want := range map[string][]string{"initial": {"r 1", "r 2", "r 3", "c 4"}, "no_data": {"c 3", "c 4"}} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			source := rig.NewSource(t, fixture.OneTable)
			c := fixture.ConnectorOn(t, source, "snapshot.mode="+mode, "publication.name=Theirs", "publication.autocreate.mode=disabled")
			role := rig.UniqueName()
			source.Exec("CREATE PUBLICATION Theirs FOR TABLE t; CREATE ROLE "+role+" LOGIN REPLICATION PASSWORD ' p@ss/+ '; GRANT SELECT ON t TO "+role,
				"SELECT pg_create_logical_replication_slot('"+c.Config["slot.name"]+"', 'pgoutput')", "INSERT INTO t VALUES (3)")
			c.Set("database.user="+role, "database.password= p@ss/+ ")
			c.Start()
			source.Exec("INSERT INTO t VALUES (4)")
			c.CatchUp()
			c.MustHave("t", "id", want...)
		})
	}
}

func TestSnapshotAloneMakesNothingInTheSource(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, fixture.OneTable)
	c := fixture.ConnectorOn(t, source, "snapshot.mode=initial_only")
	for range 2 {
		c.Launch().AwaitOutput("nothing more to do")
		c.Stop()
	}
	c.MustHave("t", "id", "r 1", "r 2")
	if slots := source.Slots(); len(slots) > 0 || source.Value("SELECT count(*) FROM pg_publication") != "0" {
		t.Errorf("a publication or a slot was made: %q", slots)
	}
}

func TestSlotOptions(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, fixture.OneTable)
	c := fixture.ConnectorOn(t, source, "lsn.flush.mode=manual", "slot.drop.on.stop=true").Start()
	const confirmed = "SELECT confirmed_flush_lsn FROM pg_replication_slots WHERE database = current_database()"
	before := source.Value(confirmed)
	source.Exec("INSERT INTO t VALUES (3)")
	rig.Eventually(t, func() error { return c.Converged("t", "id") })
	time.Sleep(time.Second) // several reports to the server
	if source.Value(confirmed) != before {
		t.Error("the slot was moved")
	}
	c.Stop()
	if slots := source.Slots(); len(slots) > 0 {
		t.Errorf("the slot stays: %q", slots)
	}
}

func TestConnectorSitsOutARestartOfPostgres(t *testing.T) {
	t.Parallel()
	server := rig.OwnServer(t, rig.SharedServer(t).Installation)
	source := rig.NewSourceOn(t, server, "", fixture.OneTable)
	c := fixture.ConnectorOn(t, source).Start()
	source.Exec("INSERT INTO t VALUES (3)")
	c.CatchUp()
	source.Disconnect()
	if err := server.Restart(t.Context(), func(string) error { return nil }); err != nil {
		t.Fatal(err)
	}
	source.Exec("INSERT INTO t VALUES (4)")
	c.CatchUp()
	c.MustHave("t", "id", "r 1", "r 2", "c 3", "c 4")
}

// test_decoding stands for any other plugin. The interop tests use decoderbufs.
func TestSlotOfAnotherPluginIsReplacedWithoutAGap(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, `CREATE TABLE t (id int PRIMARY KEY, "v ""x""" text, b boolean, bits bit(3), n numeric(5,2), a int[], iv interval day to second(2), large text);
		ALTER TABLE t ALTER large SET STORAGE EXTERNAL; CREATE TABLE whole (id int, v text); ALTER TABLE whole REPLICA IDENTITY FULL`)
	const noSchemas = "key.converter.schemas.enable=false"
	settings := []string{"snapshot.mode=no_data", "skipped.operations=none", "key.converter=Json", noSchemas, "value.converter=Json", "value.converter.schemas.enable=false"}
	reference := fixture.ConnectorOn(t, source, settings...).Start()
	c := fixture.ConnectorOn(t, source, append(settings, "plugin.name")...)
	source.Exec("SELECT pg_create_logical_replication_slot('"+c.Config["slot.name"]+"', 'test_decoding')",
		`INSERT INTO t VALUES (1, E'it''s\n a[text]:''x'' null', true, '101', -1.5, '{1,NULL}', '1 day', repeat('x', 3000)), (2, '', false, NULL, 'NaN', '{}', NULL, NULL)`,
		"UPDATE t SET id = 3 WHERE id = 1; UPDATE t SET b = NULL; DELETE FROM t WHERE id = 2",
		"INSERT INTO whole VALUES (1, NULL); UPDATE whole SET v = 'null'; DELETE FROM whole; TRUNCATE whole, t")
	c.Start()
	source.Exec("INSERT INTO t VALUES (4)")
	c.CatchUp()
	reference.CatchUp()

	for _, table := range []string{"t", "whole"} {
		if want := reference.Events(table); len(want) < 4 || !reflect.DeepEqual(want, c.Events(table)) {
			t.Errorf("pgoutput gives\n%.1500s\nand the old slot\n%.1500s", want, c.Events(table))
		}
	}
	if got := source.Value("SELECT string_agg(plugin, ' ') FROM pg_replication_slots WHERE database = current_database()"); got != "pgoutput pgoutput" {
		t.Errorf("the slots are of %s", got)
	}
}
