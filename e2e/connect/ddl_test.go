package connect

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

// awaitRead returns once the connector's read of a table waits for the test's advisory lock.
func awaitRead(t *testing.T, source *rig.Source) {
	t.Helper()
	rig.Eventually(t, func() error {
		if source.Value("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted AND database = (SELECT oid FROM pg_database WHERE datname = current_database())") == "0" {
			return errors.New("the table is not being read")
		}
		return nil
	})
}

// alterWhileRead runs DDL during such a read. The DDL fails if it has to wait for the whole read.
func alterWhileRead(t *testing.T, source *rig.Source, ddl string) {
	t.Helper()
	awaitRead(t, source)
	source.Exec("SET LOCAL lock_timeout = '20s'; " + ddl)
}

func TestConnectorsSnapshotGivesWayToDDL(t *testing.T) {
	t.Parallel()
	// A read of t waits for an advisory lock, which the test holds until its DDL is done.
	const gate = "pg_advisory_xact_lock_shared(1)::text = ''"
	const query = "SELECT * FROM t WHERE " + gate
	quoted := strings.NewReplacer("'", "''")
	overridden := []string{"snapshot.select.statement.overrides=public.t", "snapshot.select.statement.overrides.public.t=" + query, "snapshot.locking.mode=shared"}
	for name, c := range map[string]struct {
		properties []string
		signal     string
	}{
		"initial":      {properties: append([]string{"snapshot.mode=initial"}, overridden...)},
		"initial_only": {properties: append([]string{"snapshot.mode=initial_only"}, overridden...)},
		"blocking":     {signal: `{"type": "blocking", "data-collections": ["public.[at]"], "additional-conditions": [{"data-collection": "public.t", "filter": "` + query + `"}]}`},
		"incremental":  {signal: `{"data-collections": ["public.a", "public.t"], "additional-conditions": [{"data-collection": "public.t", "filter": "` + gate + `"}]}`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source := rig.NewSource(t, signalTable, fixture.OneTable, "CREATE TABLE a (id int PRIMARY KEY); INSERT INTO a VALUES (1)")
			keeper := source.Session()
			keeper.Exec("SELECT pg_advisory_lock(1)")
			connector := signalled(t, source, append(c.properties, "errors.max.retries=0")...)
			connector.Launch()
			if c.signal != "" {
				connector.AwaitOutput("msg=streaming")
				source.Exec(signal("execute-snapshot", quoted.Replace(c.signal)))
			}
			alterWhileRead(t, source, "ALTER TABLE a ADD n int; ALTER TABLE t ADD n int")
			alterWhileRead(t, source, "ALTER TABLE t ALTER id TYPE bigint")
			keeper.Exec("SELECT pg_advisory_unlock(1)")
			connector.AwaitOutput("type=COMPLETED")
			rig.Eventually(t, func() error { return connector.Converged("t", "id", "v") })
			connector.MustHave("a", "id", "r 1")
		})
	}
}

func TestIncrementalSnapshotFollowsARenamedTable(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, signalTable, "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1), (2), (3)")
	c := signalled(t, source, "incremental.snapshot.chunk.size=1").Start()
	keeper := source.Session()
	keeper.Exec("SELECT pg_advisory_lock(1)")
	source.Exec(signal("execute-snapshot", `{"data-collections": ["public.t"], "additional-condition": "pg_advisory_xact_lock_shared(1)::text = ''''"}`))
	alterWhileRead(t, source, "ALTER TABLE t RENAME TO u")
	keeper.Exec("SELECT pg_advisory_unlock(1)")
	c.AwaitOutput("type=COMPLETED")
	fixture.MustConverge(t, c, "u", "id")
}

func TestConnectorsFirstSnapshotGivesWayToAnIndexBuild(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, fixture.ManyChunks)
	c := fixture.ConnectorOn(t, source, append(fixture.PlainJSON, "tailrace.snapshot.max.rows.per.second=300")...)
	c.Launch().AwaitOutput("table=public.a rows=1")
	source.Exec("UPDATE t SET v = 1 WHERE id IN (1, 1999)", "CREATE INDEX CONCURRENTLY ON a (id)")
	if log := c.AwaitOutput("table=public.t rows="); strings.Count(log, "preparing a snapshot") == 0 {
		t.Error("the index has waited for the end of the snapshot")
	}
	fixture.MustConverge(t, c, "t", "id", "v")
}

func TestBlockingSnapshotGivesWayToAnIndexBuild(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, signalTable, fixture.ManyChunks)
	c := signalled(t, source, "tailrace.snapshot.max.rows.per.second=300", "errors.max.retries=0").Start()
	source.Exec(signal("execute-snapshot", blockingSnapshotOfAll))
	c.AwaitOutput("table=public.a rows=1")
	source.Exec("UPDATE t SET v = 1 WHERE id IN (1, 1999)", "CREATE INDEX CONCURRENTLY ON a (id)")
	if log := c.AwaitOutput("type=COMPLETED"); !strings.Contains(log, "has yielded to DDL") {
		t.Error("the index has waited for the end of the snapshot")
	}
	fixture.MustConverge(t, c, "t", "id", "v")
	c.MustHave("a", "id", "r 1")
}

// A query cannot resume, so it would never finish if it gave way to every index build.
func TestSnapshotOfAQueryGivesWayToThreeIndexBuilds(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, signalTable, fixture.OneTable, "CREATE TABLE other (id int PRIMARY KEY)")
	c, keeper, builder := signalled(t, source, "errors.max.retries=0").Start(), source.Session(), source.Session()
	keeper.Exec("SELECT pg_advisory_lock(1)")
	source.Exec(signal("execute-snapshot", `{"data-collections": ["public.t"], "type": "blocking", "additional-conditions": [
		{"data-collection": "public.t", "filter": "SELECT * FROM t WHERE pg_advisory_xact_lock_shared(1)::text = ''''"}]}`))
	builder.Exec("SET lock_timeout = '20s'")
	for range 3 {
		awaitRead(t, source)
		builder.Exec("CREATE INDEX CONCURRENTLY ON other (id)")
	}
	awaitRead(t, source)
	builder.Exec("SET lock_timeout = '3s'")
	if err := builder.Try("CREATE INDEX CONCURRENTLY ON other (id)"); err == nil {
		t.Error("the snapshot has yielded a fourth time")
	}
	keeper.Exec("SELECT pg_advisory_unlock(1)")
	c.AwaitOutput("type=COMPLETED")
	fixture.MustConverge(t, c, "t", "id", "v")
}

// The table's first chunk takes longer to send than a snapshot may make an index build wait, and is more than is read ahead.
func TestSnapshotOfASlowChunkFinishesAmongIndexBuilds(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, signalTable, `CREATE TABLE other (id int PRIMARY KEY); CREATE TABLE t (id int PRIMARY KEY, v text);
		INSERT INTO t SELECT n, repeat(md5(n::text), 2000) FROM generate_series(1, 150) n`)
	c := signalled(t, source, "tailrace.snapshot.max.rows.per.second=30", "errors.max.retries=0").Start()
	stop := fixture.KeepWriting(t, source, "CREATE INDEX CONCURRENTLY other_%d ON other (id)")
	source.Exec(signal("execute-snapshot", blockingSnapshotOfAll))
	c.AwaitOutput("type=COMPLETED")
	stop()
	fixture.MustConverge(t, c, "t", "id", "v")
}

func TestSnapshotThatGivesWayRepeatsNoKeylessRow(t *testing.T) {
	t.Parallel()
	const tables = `CREATE TABLE a (id int PRIMARY KEY, v text); INSERT INTO a VALUES (1, 'one');
		CREATE TABLE half (id int, pad char(500) DEFAULT '') WITH (fillfactor = 10, autovacuum_enabled = false); INSERT INTO half SELECT generate_series(1, 2000);
		CREATE TABLE unread (id int); INSERT INTO unread VALUES (1);
		ALTER TABLE half REPLICA IDENTITY FULL; ALTER TABLE unread REPLICA IDENTITY FULL`
	const writes = "INSERT INTO unread VALUES (2); DELETE FROM unread WHERE id = 1"
	mustSendEachRowOnce := func(t *testing.T, c *rig.Tailrace) {
		c.AwaitOutput("has yielded to DDL")
		c.AwaitOutput("table=public.unread rows=")
		c.Source.Exec("INSERT INTO unread VALUES (3)")
		c.CatchUp()
		c.MustHave("a", "id v", "r 1 one")
		c.MustHave("unread", "id", "r 2", "c 3")
		if sent, rows := strconv.Itoa(len(c.Events("half"))), c.Source.Value("SELECT count(*) FROM half"); sent != rows {
			t.Errorf("the table's %s rows are %s records", rows, sent)
		}
	}
	t.Run("index build", func(t *testing.T) {
		t.Parallel()
		c := fixture.ConnectorOn(t, rig.NewSource(t, tables), append(fixture.PlainJSON, "tailrace.snapshot.max.rows.per.second=400", "errors.max.retries=0")...)
		c.Launch().AwaitOutput("table=public.a rows=1")
		c.Source.Exec(writes, "INSERT INTO half VALUES (0)", "CREATE INDEX CONCURRENTLY ON a (id)")
		mustSendEachRowOnce(t, c)
	})
	t.Run("rewrite", func(t *testing.T) {
		t.Parallel()
		c := fixture.ConnectorOn(t, rig.NewSource(t, tables), append(fixture.PlainJSON, "errors.max.retries=0", "snapshot.select.statement.overrides=public.half",
			"snapshot.select.statement.overrides.public.half=SELECT * FROM half WHERE id < 2000 OR pg_advisory_xact_lock_shared(1)::text = ''")...)
		keeper := c.Source.Session()
		keeper.Exec("SELECT pg_advisory_lock(1)")
		c.Launch()
		alterWhileRead(t, c.Source, writes+"; ALTER TABLE half ALTER id TYPE bigint")
		keeper.Exec("SELECT pg_advisory_unlock(1)")
		mustSendEachRowOnce(t, c)
	})
}

func TestTableIsDescribedAgainOnlyWhenItHasChanged(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, fixture.OneTable, "CREATE TABLE probes (id serial PRIMARY KEY, descriptions int)")
	// The heartbeat's query runs in the connector's session, and counts the reads of columns there.
	c := fixture.ConnectorOn(t, source, "table.include.list=public.t", "heartbeat.interval.ms=50", "value.converter=JsonConverter", "heartbeat.action.query=INSERT INTO probes (descriptions) "+
		"SELECT sum(generic_plans + custom_plans) FROM pg_prepared_statements WHERE statement LIKE '%pg_get_' || 'expr(adbin%'").Start()
	descriptions := func(changes ...string) string {
		source.Exec(changes...)
		c.CatchUp()
		later := "SELECT descriptions FROM probes WHERE id = 2 + " + source.Value("SELECT coalesce(max(id), 0) FROM probes")
		rig.Eventually(t, func() error { return source.Try("SELECT 1 / count(descriptions) FROM (" + later + ") probe") })
		return source.Value(later)
	}
	first := descriptions("INSERT INTO t VALUES (3)")
	// Like a reconnect, a change of the publication has the server describe each table again.
	if second := descriptions("ALTER PUBLICATION "+c.Config["publication.name"]+" SET (publish_via_partition_root)", "INSERT INTO t VALUES (4)"); second != first {
		t.Errorf("the columns had been read %s times, and now %s", first, second)
	}
	descriptions("ALTER TABLE t ALTER v SET DEFAULT 'fresh'", "INSERT INTO t VALUES (5, 'five')")
	if !slices.ContainsFunc(c.Records(".public.t"), func(r *kgo.Record) bool { return strings.Contains(string(r.Value), `"default":"fresh"`) }) {
		t.Error("no schema has the new default")
	}
}
