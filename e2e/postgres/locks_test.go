package postgres

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

// impatient has the statements after it fail if they do not get their locks. The limit only ends a hang.
func impatient(source *rig.Source) *rig.Source {
	session := source.Session()
	session.Exec(fmt.Sprintf("SET lock_timeout = %d", rig.Patience.Milliseconds()))
	return session
}

// awaitLock waits until Tailrace holds a lock on a table, or if not granted, waits for one.
func awaitLock(t *testing.T, source *rig.Source, table string, granted bool) {
	t.Helper()
	awaitTrue(t, source, fmt.Sprintf(`SELECT count(*) > 0 FROM pg_locks JOIN pg_stat_activity USING (pid)
		WHERE datname = current_database() AND application_name LIKE 'tailrace%%' AND relation = '%s'::regclass AND granted = %t`, table, granted))
}

func TestSnapshotGivesWayWhileItsSinkIsStalled(t *testing.T) {
	setups.OnNone(t)
	source, broker := rig.NewSource(t, "CREATE TABLE a (id int PRIMARY KEY); INSERT INTO a VALUES (1)", fixture.OneTable, pastEveryBuffer), newStallingBroker(t)
	m := setups.Direct.Mirror(t, source)
	m.Broker, m.Stage = broker.address, rig.Folder(t)
	process := m.Start("--copy-rate", "100")
	process.AwaitOutput("msg=copied table=public.a")
	broker.frozen.Store(true)
	broker.awaitStall(t)
	awaitLock(t, source, "t", true)
	impatient(source).Exec("ALTER TABLE a ADD n int", "ALTER TABLE t ADD n int DEFAULT 7", "VACUUM FULL pg_inherits", "UPDATE t SET n = 8 WHERE id IN (1, 400)")
	broker.thaw()
	m.AwaitEqual()
	process.Stop()
	if log := process.Logged(); strings.Count(log, "msg=copied table=public.t rows=503") != 1 {
		t.Errorf("the table was not read exactly once:\n%s", log)
	}
}

func TestUsersSnapshotQueryGivesWayAndRepeatsNoRow(t *testing.T) {
	setups.OnNone(t)
	source, broker := rig.NewSource(t, fixture.OneTable, pastEveryBuffer), newStallingBroker(t)
	broker.frozen.Store(true)
	c := connectorAt(t, source, broker.address, "snapshot.select.statement.overrides=public.t", "snapshot.select.statement.overrides.public.t=SELECT * FROM t ORDER BY id DESC")
	c.Launch()
	broker.awaitStall(t)
	awaitLock(t, source, "t", true)
	impatient(source).Exec("ALTER TABLE t ADD n int")
	broker.thaw()
	c.AwaitOutput("msg=streaming")
	fixture.MustConverge(t, c, "t", "id")
	if records := len(c.Events("t")); records != 503 {
		t.Errorf("503 rows gave %d records", records)
	}
}

// spreadTable has several chunks in each partition, and each chunk has more text than a connection buffers.
const spreadTable = `CREATE TABLE t (id int PRIMARY KEY, v text, pad char(500) DEFAULT '') PARTITION BY HASH (id);
	CREATE TABLE t0 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 0) WITH (fillfactor = 10);
	CREATE TABLE t1 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 1) WITH (fillfactor = 10);
	INSERT INTO t SELECT n, repeat(md5(n::text), 400) FROM generate_series(1, 1200) n`

func TestSnapshotsFinishUnderRepeatedDDL(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, spreadTable)
	m := setups.Direct.Mirror(t, source)
	stop := fixture.KeepWriting(t, source, "ALTER TABLE t ALTER v SET DEFAULT '%d'; SELECT pg_sleep(0.1)")
	process := m.Start("--copy-rate", "300", "--copy-connections", "2")
	process.AwaitOutput("msg=streaming")
	source.Exec("ALTER TABLE t ALTER pad TYPE text") // which takes a new snapshot of the table
	rig.Eventually(t, func() error {
		if log := process.Logged(); strings.Count(log, "msg=copied table=public.t rows=1200") < 2 {
			return fmt.Errorf("the table has not been read twice:\n%s", log)
		}
		return nil
	})
	stop()
	m.AwaitEqual()
	process.Stop()
}

func TestSnapshotStartsATableAgainAfterDDLThatSpoilsIt(t *testing.T) {
	setups.OnNone(t)
	for name, ddl := range map[string]string{
		"rewrite": "ALTER TABLE t ALTER pad TYPE text USING id",
		"swap":    "ALTER TABLE t RENAME v TO old; ALTER TABLE t ADD v text",
		"detach":  "ALTER TABLE t DETACH PARTITION t0; DROP TABLE t0",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source := rig.NewSource(t, spreadTable)
			m := setups.Direct.Mirror(t, source)
			process := m.Start("--copy-rate", "300", "--copy-connections", "1")
			process.AwaitOutput("creating the replication slot")
			awaitLock(t, source, "t", true)
			impatient(source).Exec(ddl)
			process.AwaitOutput("it needs a new snapshot")
			m.AwaitEqual()
			process.Stop()
		})
	}
}

func TestFirstSnapshotGivesWayToAConcurrentIndexBuild(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, fixture.SlowSnapshotTables)
	m := setups.Direct.Mirror(t, source)
	process := m.Start("--copy-rate", "200", "--once")
	process.AwaitOutput(`msg="stored a snapshot checkpoint" table=public.t`)
	source.Exec("UPDATE t SET v = 1 WHERE id IN (1, 1999)", "CREATE INDEX CONCURRENTLY ON c (id)")
	if log := process.Wait().MustSucceed(t).Stderr; !strings.Contains(log, `msg="resuming the snapshot" table=public.t`) {
		t.Errorf("the index waited for the end of the snapshot, or that started over:\n%s", log)
	}
	if err := m.Compare(); err != nil {
		t.Error(err)
	}
}

// dueResnapshot returns a mirror whose table t is due a re-snapshot. Its rows have more text than the connections
// buffer, so that the snapshot cannot finish without them.
func dueResnapshot(t *testing.T, table string, rows int) (*rig.Source, *rig.Mirror) {
	source := rig.NewSource(t, table, "CREATE TABLE u (id int PRIMARY KEY)")
	m := setups.Direct.Mirror(t, source)
	m.Sync()
	source.Exec("ALTER TABLE t ALTER v TYPE text USING ''", fmt.Sprintf("INSERT INTO t SELECT n, repeat(md5(n::text), 1000) FROM generate_series(1, %d) n", rows))
	return source, m
}

// buildIndexDuringCopy writes to table t, and builds an index, while a re-snapshot is reading.
func buildIndexDuringCopy(t *testing.T, source *rig.Source, n int) {
	awaitTrue(t, source, "SELECT count(*) > 0 FROM pg_stat_progress_copy WHERE datname = current_database()")
	source.Exec(fmt.Sprintf("INSERT INTO t VALUES (-%d)", n), "CREATE INDEX CONCURRENTLY ON u (id)")
}

func TestResnapshotGivesWayToEveryIndexBuildAndKeepsItsRows(t *testing.T) {
	setups.OnNone(t)
	source, m := dueResnapshot(t, "CREATE TABLE t (id int PRIMARY KEY, v int)", 2000)
	process := m.Start("--copy-rate", "60")
	awaitTrue(t, source, "SELECT count(pg_terminate_backend(pid)) > 0 FROM pg_stat_progress_copy WHERE datname = current_database()")
	process.AwaitOutput("resuming the re-snapshot")
	for n := 1; n <= 4; n++ {
		buildIndexDuringCopy(t, source, n)
		source.Exec(fmt.Sprintf("ALTER TABLE t ADD added%[1]d int DEFAULT %[1]d", n))
	}
	rig.Eventually(t, func() error {
		if log := process.Logged(); strings.Count(log, "such as CREATE INDEX CONCURRENTLY") != 4 {
			return fmt.Errorf("the snapshot has not given way four times:\n%s", log)
		}
		return nil
	})
	process.Stop()
	log := process.Logged() + m.Once().MustSucceed(t).Stderr
	if strings.Contains(log, "has to start again") || strings.Contains(log, "msg=copied table=public.t rows=2000") {
		t.Errorf("the snapshot started over:\n%s", log)
	}
	if err := m.Compare(); err != nil {
		t.Error(err)
	}
}

func TestResnapshotThatHasToStartOverGivesWayOnlyThreeTimes(t *testing.T) {
	setups.OnNone(t)
	source, m := dueResnapshot(t, "CREATE TABLE t (id int, v int); ALTER TABLE t REPLICA IDENTITY FULL", 1000)
	process := m.Start("--once", "--copy-rate", "125")
	for n := 1; n <= 4; n++ {
		buildIndexDuringCopy(t, source, n)
	}
	if log := process.Wait().MustSucceed(t).Stderr; strings.Count(log, "such as CREATE INDEX CONCURRENTLY") != 3 {
		t.Errorf("the snapshot did not give way three times:\n%s", log)
	}
	if err := m.Compare(); err != nil {
		t.Error(err)
	}
}

// startStuckVerify returns once verify has locked table t. Its query cannot end until the blocker commits.
func startStuckVerify(t *testing.T, m *rig.Mirror) (verify *rig.Process, blocker *rig.Source) {
	source := m.Source
	// A slot's snapshot waits for two generations of transactions, and not for the third. That one
	// locks the index, which keeps the query of verify from ending once it has locked the table.
	first, second, third := source.Session(), source.Session(), source.Session()
	awaitWaiter := func(xid string) {
		awaitTrue(t, source, "SELECT count(*) > 0 FROM pg_locks WHERE NOT granted AND transactionid::text = '"+xid+"'")
	}
	begin := func(session *rig.Source) string {
		session.Exec("BEGIN")
		return session.Value("SELECT pg_current_xact_id()")
	}
	xid := begin(first)
	verify = rig.Start(t, append([]string{"verify"}, m.Addresses()...)...)
	awaitWaiter(xid)
	xid = begin(second)
	first.Exec("COMMIT")
	awaitWaiter(xid)
	third.Exec("BEGIN; ALTER INDEX t_pkey SET TABLESPACE pg_default")
	second.Exec("COMMIT")
	awaitLock(t, source, "t_pkey", false)
	return verify, third
}

// verifyBeside runs DDL that must not wait long while verify is reading, and returns the report.
func verifyBeside(t *testing.T, m *rig.Mirror, ddl string) string {
	t.Helper()
	verify, blocker := startStuckVerify(t, m)
	impatient(m.Source).Exec(ddl)
	blocker.Exec("COMMIT")
	return verify.Wait().MustSucceed(t).Stdout
}

func TestVerifyGivesWay(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSourceOn(t, rig.OwnServer(t, rig.SharedServer(t).Installation), "", fixture.ManyChunks)
	m := setups.Direct.Mirror(t, source)
	m.Once().MustSucceed(t)

	if report := verifyBeside(t, m, "ALTER TABLE t ADD n int"); report != "public.a: equal, rows: 1\npublic.t: equal, rows: 2000\ntables: 2, rows fetched: 0\n" {
		t.Error(report)
	}
}

func TestVerifyGivesWayToAConcurrentIndexBuild(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSourceOn(t, rig.OwnServer(t, rig.SharedServer(t).Installation), "", fixture.ManyChunks)
	m := setups.Direct.Mirror(t, source)
	m.Once().MustSucceed(t)
	if report := verifyBeside(t, m, "CREATE INDEX CONCURRENTLY ON a (id)"); !strings.Contains(report, "public.t: equal, rows: 2000") {
		t.Error(report)
	}
}

func TestPublishingHoldsNoTableWhileItWaitsForAnother(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, fixture.OneTable, "CREATE TABLE u (id int PRIMARY KEY)")
	vacuum := source.Session()
	vacuum.Exec("BEGIN; LOCK u IN SHARE UPDATE EXCLUSIVE MODE")
	m := setups.Direct.Mirror(t, source)
	process := m.Start()
	awaitLock(t, source, "u", false)
	impatient(source).Exec("ALTER TABLE t ADD n int")
	vacuum.Exec("COMMIT")
	m.AwaitEqual()
	process.Stop()
}
