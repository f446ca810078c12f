package postgres

import (
	"fmt"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

const (
	waitingCommits = " FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
	logicalSenders = " FROM pg_stat_replication JOIN pg_replication_slots ON active_pid = pid WHERE slot_type = 'logical'"
)

// commitSynchronously runs a transaction that waits for the synchronous standbys. The channel gets its outcome.
func commitSynchronously(source *rig.Source, sql string) <-chan error {
	session, done := source.Session(), make(chan error, 1)
	session.Exec("SET synchronous_commit = on")
	go func() { done <- session.Try(sql) }()
	return done
}

func nameStandbys(t *testing.T, source *rig.Source, names string) {
	t.Helper()
	source.Exec("ALTER SYSTEM SET synchronous_standby_names = '"+names+"'", "SELECT pg_reload_conf()")
	awaitTrue(t, source, "current_setting('synchronous_standby_names') = '"+names+"'")
	source.Exec("CHECKPOINT") // commits go by what the checkpointer has read
}

func TestTailraceIsNeverASynchronousStandby(t *testing.T) {
	onBothFollowers(t, func(t *testing.T, follow func(*rig.Source, string) follower) {
		server := rig.OwnServer(t, rig.SharedServer(t).Installation, "synchronous_commit=local")
		source, elsewhere := rig.NewSourceOn(t, server, "", fixture.OneTable), rig.NewSourceOn(t, server, "", fixture.OneTable)
		f := follow(source, rig.InProcessKafka(t))
		process := f.streaming() // before the standby, which makes it Postgres's first choice
		source.AwaitConfirmed()
		standby, err := server.Standby(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = standby.Stop() })

		// The standby releases each commit, and the slot still advances.
		nameStandbys(t, source, "*")
		awaitTrue(t, source, "SELECT sync_state = 'sync' FROM pg_stat_replication WHERE application_name = 'walreceiver'")
		stop := fixture.KeepWriting(t, source, "SET synchronous_commit = on; INSERT INTO t VALUES (10 + %d, 'more')")
		source.AwaitConfirmed()
		stop()
		f.awaitEqual()

		// Without the standby a commit waits, though the slot passes it while the process runs and when it stops.
		standby.Crash()
		committed := commitSynchronously(elsewhere, "INSERT INTO t VALUES (3)")
		awaitTrue(t, source, "SELECT count(*) = 1"+waitingCommits)
		nameStandbys(t, source, "ANY 1 (walreceiver, tailrace, *)")
		source.AwaitConfirmed()
		awaitTrue(t, source, "SELECT sync_state = 'async'"+logicalSenders)
		process.Stop()
		if source.Value("SELECT count(*)"+waitingCommits) != "1" {
			t.Error("the commit was acknowledged in the standby's place")
		}
		nameStandbys(t, source, "")
		if err := <-committed; err != nil {
			t.Error(err)
		}
	})
}

func TestReconnectingToConfirmRepeatsNoRecord(t *testing.T) {
	setups.OnNone(t)
	server := rig.OwnServer(t, rig.SharedServer(t).Installation, "synchronous_commit=local", "synchronous_standby_names=*")
	source := rig.NewSourceOn(t, server, "", "CREATE TABLE t (id int PRIMARY KEY, r regclass DEFAULT 't')")
	c := connectorAt(t, source, rig.InProcessKafka(t), "include.unknown.datatypes=true").Start()
	long := source.Session()
	long.Exec("BEGIN; INSERT INTO t VALUES (-1)")
	first := c.AwaitSender("")
	stop := fixture.KeepWriting(t, source, "INSERT INTO t VALUES (%d)")
	c.AwaitSender(first)
	long.Exec("COMMIT")
	stop()
	rig.Eventually(t, func() error { return c.Converged("t", "id") })
	events, spellings := c.Events("t"), map[string]bool{}
	for _, e := range events {
		spellings[e.Row("r")] = true
	}
	if rows := source.Value("SELECT count(*) FROM t"); fmt.Sprint(len(events)) != rows || len(spellings) != 1 {
		t.Errorf("%s rows gave %d records, which spell one value as %v", rows, len(events), spellings)
	}
	written := source.Value("SELECT pg_current_wal_flush_lsn()")
	source.Exec("INSERT INTO t VALUES (-2)")
	rig.Eventually(t, func() error { return c.Converged("t", "id") })
	c.Stop()
	awaitTrue(t, source, "SELECT confirmed_flush_lsn > '"+written+"' FROM pg_replication_slots")
}

func TestMirrorGivesUpWaitingForACommitToBecomeVisible(t *testing.T) {
	setups.OnNone(t)
	server := rig.OwnServer(t, rig.SharedServer(t).Installation, "synchronous_commit=local", "synchronous_standby_names=nobody")
	source := rig.NewSourceOn(t, server, "", fixture.OneTable)
	m := setups.Direct.Mirror(t, source)
	process := m.Start()
	process.AwaitOutput("msg=streaming")
	committed := commitSynchronously(source, "ALTER TABLE t ADD n int; INSERT INTO t VALUES (3, 'three', 3)")
	process.AwaitOutput("waits for a synchronous standby")
	source.Exec("SELECT pg_cancel_backend(pid)" + waitingCommits)
	if err := <-committed; err != nil {
		t.Fatal(err)
	}
	m.AwaitEqual()
	process.Stop()
}
