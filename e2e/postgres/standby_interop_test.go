//go:build interop

package postgres

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
	"github.com/tailrace-cdc/tailrace/internal/testserver/localpg"
)

// A pair is one database on a primary and on its standby.
type pair struct {
	t                *testing.T
	server, replica  *localpg.Server
	primary, standby *rig.Source
	conflicts        int
}

// newPair gives its settings to the standby. Nothing vacuums unless the test does.
func newPair(t *testing.T, version, setup string, settings ...string) *pair {
	t.Parallel()
	p := &pair{t: t, server: rig.OwnServer(t, fixture.PostgresRelease(t, version), "autovacuum=off")}
	p.primary = rig.NewSourceOn(t, p.server, "", setup)
	standby, err := p.server.Standby(t.Context(), settings...)
	p.standby, p.replica = succeeding(t, p.primary, standby, err), standby
	return p
}

// flushWAL commits something, which also flushes what open transactions have written.
const flushWAL = "SELECT pg_logical_emit_message(true, 'test', '')"

// write runs transactions on the primary, and waits until the standby has replayed them.
func (p *pair) write(transactions ...string) {
	p.primary.Exec(transactions...)
	p.primary.Exec(flushWAL)
	awaitTrue(p.t, p.standby, "pg_last_wal_replay_lsn() >= '"+p.primary.Value("SELECT pg_current_wal_flush_lsn()")+"'")
}

// whileActive calls do while the primary keeps logging what a new slot on the standby waits for.
func (p *pair) whileActive(do func()) {
	session, done := p.primary.Session(), make(chan struct{})
	session.Exec("SELECT")
	var logging sync.WaitGroup
	defer logging.Wait()
	defer close(done)
	logging.Go(func() {
		for session.Try("SELECT pg_log_standby_snapshot()") == nil {
			select {
			case <-done:
				return
			case <-time.After(200 * time.Millisecond):
			}
		}
	})
	do()
}

const churn = "CREATE TABLE churn (n int); INSERT INTO churn VALUES (0);"

// conflict commits a transaction that has updated the table churn, and vacuums the old row away. It returns once the
// standby has ended a snapshot that could see that row.
func (p *pair) conflict(updater *rig.Source) {
	updater.Exec("COMMIT")
	p.primary.Exec("VACUUM churn", flushWAL)
	// A query on the standby could itself be in conflict, so the primary is asked.
	awaitTrue(p.t, p.primary, "SELECT replay_lsn >= '"+p.primary.Value("SELECT pg_current_wal_flush_lsn()")+"' FROM pg_stat_replication")
	p.conflicts++
	awaitTrue(p.t, p.standby, fmt.Sprintf("SELECT confl_snapshot >= %d FROM pg_stat_database_conflicts WHERE datname = current_database()", p.conflicts))
}

// begin leaves a transaction open on the primary.
func (p *pair) begin(statement string) *rig.Source {
	session := p.primary.Session()
	session.Exec("BEGIN; " + statement)
	p.write()
	return session
}

// statementIn returns the statement that a message says to run on the primary.
func statementIn(t *testing.T, message string) string {
	t.Helper()
	_, statement, found := strings.Cut(message, "on the primary: ")
	if !found {
		t.Fatalf("there is no statement in %s", message)
	}
	statement, _, _ = strings.Cut(statement, "\n")
	return statement
}

func TestMirrorOfAStandbyFromSetupToPromotion(t *testing.T) {
	p := newPair(t, "16.14", fixture.OneTable+`; CREATE ROLE reader LOGIN REPLICATION PASSWORD 'p';
		GRANT SELECT ON t TO reader; ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO reader`, "hot_standby_feedback=on")
	m := setups.Direct.Mirror(t, p.standby)
	m.SourceURL = p.standby.URLAs("reader", "p")
	fixture.MustFind(t, fixture.Check(t, m.Addresses()...),
		"problem tables: is a standby => CREATE PUBLICATION", "warning server: waits for activity on the primary => pg_log_standby_snapshot")
	p.write(statementIn(t, m.Once().Stderr))
	p.whileActive(func() { m.Sync() })

	// From here on, nothing needs the primary to be active.
	p.write("UPDATE t SET v = 'new' WHERE id = 1; ALTER TABLE t ADD n int DEFAULT 7", "ALTER TABLE t ADD r float DEFAULT random()", fixture.KeylessTable)
	m.Once().MustFail(t, "on the primary: ALTER PUBLICATION")
	process := m.Start()
	process.AwaitOutput("on the primary: ALTER PUBLICATION")

	// This row is never streamed, since it is written before the table is published.
	early := p.begin("INSERT INTO bag VALUES (1)")
	p.write("ALTER PUBLICATION tailrace_" + p.primary.Name + " ADD TABLE bag")
	process.AwaitOutput(`waits for open transactions to end" table=public.bag`)
	p.write("INSERT INTO bag VALUES (2)")
	early.Exec("COMMIT")
	p.write()
	m.AwaitEqual()
	m.Verify().MustSucceed(t)

	p.server.Crash()
	p.standby.Exec("SELECT pg_promote()", "ALTER TABLE bag ALTER v TYPE bigint; INSERT INTO bag VALUES (5)", "DELETE FROM t WHERE id = 2")
	m.AwaitEqual()
	m.Verify().MustSucceed(t)
	process.Stop()
	m.MustHold(`SELECT count(*) FROM public."t$changes" WHERE _change_type = 'D' AND id = 2`, "1")
}

func TestMirrorOfABusyStandbyStaysExact(t *testing.T) {
	p := newPair(t, "17.10", fixture.KeylessTable+"; CREATE PUBLICATION p FOR TABLE bag", "hot_standby_feedback=on")
	m := setups.Direct.Mirror(t, p.standby)
	m.Flags = []string{"--publication", "p"}
	var process *rig.Process
	p.whileActive(func() { process = m.Start(); process.AwaitOutput("msg=streaming") })

	// These transactions commit in another order than that of their ids.
	script := fixture.WriteFile(t, "load.sql", "BEGIN;\nINSERT INTO bag VALUES (1);\nSELECT pg_sleep(random() / 10);\nCOMMIT;\n")
	load := p.primary.Pgbench("--no-vacuum", "--client=16", "--time=3600", "--file="+script)
	if err := load.Start(); err != nil {
		t.Fatal(err)
	}
	for range 3 {
		m.Must("resync --table public.bag")
		m.Verify().MustSucceed(t)
	}
	p.standby.Disconnect()
	if err := p.replica.Restart(t.Context(), func(string) error { return nil }); err != nil {
		t.Fatal(err)
	}
	_ = load.Process.Kill()
	_ = load.Wait() // It was killed.
	p.write("INSERT INTO bag VALUES (2)")
	m.AwaitEqual()
	process.Stop()
}

func TestSnapshotGivesWayToAStandbysReplay(t *testing.T) {
	p := newPair(t, "16.14", fixture.OneTable+";"+pastEveryBuffer+"; CREATE PUBLICATION p FOR TABLE t", "hot_standby_feedback=on", "max_standby_streaming_delay=-1")
	m := setups.Direct.Mirror(t, p.standby)
	var process *rig.Process
	p.whileActive(func() {
		process = m.Start("--publication", "p", "--copy-rate", "1")
		awaitTrue(t, p.standby, "SELECT count(*) > 0 FROM pg_stat_progress_copy WHERE tuples_processed > 0")
	})
	p.write("ALTER TABLE t ALTER v SET DEFAULT ''")
	process.AwaitOutput("the snapshot yields")
	process.Kill()
}

func TestResnapshotDoesNotReadAnotherStandby(t *testing.T) {
	p := newPair(t, "17.10", fixture.OneTable+"; CREATE PUBLICATION p FOR TABLE t", "hot_standby_feedback=on")
	server, err := p.replica.Standby(t.Context(), "recovery_min_apply_delay=1h")
	behind := succeeding(t, p.standby, server, err)
	m := setups.Direct.Mirror(t, p.standby)
	m.Flags = []string{"--publication", "p"}
	p.whileActive(func() { m.Sync() })

	// The first of the two hosts is down when the mirror starts, and up when the re-snapshot connects.
	m.SourceURL = strings.Replace(p.standby.URL, "@", "@127.0.0.1:"+portOf(behind)+",", 1)
	var process *rig.Process
	err = server.Restart(t.Context(), func(string) error {
		process = m.Start()
		process.AwaitOutput("msg=streaming")
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	p.write("DELETE FROM t WHERE id = 1; ALTER TABLE t ADD r float DEFAULT random()")
	process.AwaitOutput("msg=copied table=public.t")
	m.AwaitEqual()
	process.Stop()
}

func TestMirrorAndVerifyRetryARecoveryConflict(t *testing.T) {
	p := newPair(t, "17.10", churn+fixture.ManyChunks+"; CREATE PUBLICATION p FOR TABLE a, t", "max_standby_streaming_delay=0")
	m := setups.Direct.Mirror(t, p.standby)
	m.Flags = []string{"--publication", "p"}
	var process *rig.Process
	p.whileActive(func() {
		process = m.Start("--copy-rate", "400")
		process.AwaitOutput("msg=copied table=public.a")
		p.conflict(p.begin("UPDATE churn SET n = 1"))
		process.AwaitOutput("msg=streaming")
	})
	const totals = "SELECT concat(count(*), ' ', sum(id + v)) FROM public.t"
	m.AwaitRows(totals, p.standby.Value(totals))
	process.Stop()

	updater, locker := p.begin("UPDATE churn SET n = 2"), p.begin("LOCK TABLE t")
	verify := rig.Start(t, append([]string{"verify"}, m.Addresses()...)...)
	awaitLock(t, p.standby, "t", false)
	p.conflict(updater)
	locker.Exec("COMMIT")
	if report := verify.Wait().MustSucceed(t).Stdout; !strings.Contains(report, "public.t: equal, rows: 2000") {
		t.Error(report)
	}
}

func TestConnectorsIncrementalSnapshotOnAStandby(t *testing.T) {
	p := newPair(t, "16.14", churn+fixture.OneTable+`; CREATE TABLE signals (id text PRIMARY KEY, type text, data text);
		CREATE PUBLICATION p FOR TABLE t, signals`, "max_standby_streaming_delay=0")
	c := connectorAt(t, p.standby, rig.InProcessKafka(t), "publication.name=p", "publication.autocreate.mode=disabled",
		"table.include.list=public.t,public.signals", "signal.data.collection=public.signals", "snapshot.mode=no_data", "notification.enabled.channels=log")
	p.whileActive(func() { c.Start() })

	// The chunk's query has its snapshot, and waits for the gate.
	gate := p.standby.Session()
	gate.Exec("SELECT pg_advisory_lock(1)")
	const waiting = "SELECT max(pid) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"
	updater, unseen := p.begin("UPDATE churn SET n = 1"), p.begin("UPDATE t SET v = 'new' WHERE id = 1")
	p.write(`INSERT INTO signals VALUES ('1', 'execute-snapshot', '{"data-collections": ["public.t"], "additional-conditions":
		[{"data-collection": "public.t", "filter": "length(pg_advisory_xact_lock_shared(1)::text) = 0"}]}')`)
	awaitTrue(t, p.standby, "("+waiting+") > 0")
	first := p.standby.Value(waiting)
	p.conflict(updater)
	awaitTrue(t, p.standby, "("+waiting+") <> "+first)

	// The standby lists no running transaction in the chunk's snapshot, and the chunk's old row must not undo this one.
	unseen.Exec("COMMIT")
	p.write()
	gate.Exec("SELECT pg_advisory_unlock(1)")
	c.AwaitOutput("type=COMPLETED")
	rig.Eventually(t, func() error { return c.Converged("t", "id", "v") })
}

func TestSlotThatAStandbyInvalidatesIsAGap(t *testing.T) {
	p := newPair(t, "18.6", fixture.OneTable+"; CREATE PUBLICATION p FOR TABLE t", "max_standby_streaming_delay=0")
	m := setups.Direct.Mirror(t, p.standby)
	m.Flags = []string{"--publication", "p"}
	fixture.MustFind(t, fixture.Check(t, append(m.Addresses(), m.Flags...)...), "warning server: without hot_standby_feedback => hot_standby_feedback = 'on'")
	var process *rig.Process
	p.whileActive(func() { process = m.Start(); process.AwaitOutput("msg=streaming") })
	m.AwaitEqual()
	p.primary.Exec("CREATE TABLE brief ()", "DROP TABLE brief", "VACUUM pg_class", "DELETE FROM t WHERE id = 1")
	process.Wait().MustFail(t, "the standby invalidated slot", "hot_standby_feedback")
	p.write()
	p.whileActive(func() { m.Sync("--on-gap", "recopy") })
}

func TestMirrorDoesNotAbandonItsSlotOnThePrimary(t *testing.T) {
	p := newPair(t, "16.14", fixture.OneTable, "hot_standby_feedback=on")
	m := setups.Direct.Mirror(t, p.primary)
	m.Sync()
	p.write()
	m.SourceURL = p.standby.URL
	const refusal = "is on the primary"
	process := m.Start("--on-gap", "recopy")
	process.AwaitOutput(refusal)
	process.Stop()
	m.Do("drop").MustFail(t, refusal)
	fixture.MustFind(t, fixture.Check(t, m.Addresses()...), "problem slots: "+refusal+" => point the source URL")

	// This is the move that the refusal describes.
	m.SourceURL = p.primary.URL
	m.Must("drop")
	m.Source, m.SourceURL = p.standby, p.standby.URL
	p.write("DELETE FROM t WHERE id = 1")
	p.write(statementIn(t, m.Once("--recopy").Stderr))
	p.whileActive(func() {
		if output := m.Once("--recopy").MustSucceed(t).Stderr; !strings.Contains(output, "may still retain WAL on the primary") {
			t.Errorf("there is no warning in %s", output)
		}
	})
	m.Sync()
	m.SourceURL = p.primary.URL
	m.Must("drop", "did not drop slot", "pg_drop_replication_slot")
	m.SourceURL = p.standby.URL
	m.Must("drop", "dropped slot")
	if left := append(p.primary.Slots(), p.standby.Slots()...); left != nil {
		t.Errorf("these slots are left: %q", left)
	}
}

func TestStandbyOfAPrimaryThatLogsTooLittleIsNamed(t *testing.T) {
	t.Parallel()
	server := rig.OwnServer(t, fixture.PostgresRelease(t, "17.10"), "wal_level=replica")
	primary := rig.NewSourceOn(t, server, "", fixture.OneTable, "CREATE PUBLICATION p FOR TABLE t")
	standby, err := server.Standby(t.Context())
	m := setups.Direct.Mirror(t, succeeding(t, primary, standby, err))
	fixture.MustFind(t, fixture.Check(t, m.Addresses()...), "problem server: whose primary has a wal_level below logical => on the primary")
	m.Once("--publication", "p").MustFail(t, "wal_level = logical on the primary")
}
