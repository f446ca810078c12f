//go:build interop

package postgres

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
	"github.com/tailrace-cdc/tailrace/internal/testserver/localpg"
)

// succeeding returns the source's database on a server that has been made from its own.
func succeeding(t *testing.T, source *rig.Source, server *localpg.Server, err error) *rig.Source {
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Stop() })
	return source.On(server)
}

func portOf(source *rig.Source) string {
	u, _ := url.Parse(source.URL)
	return u.Port()
}

func awaitValue(t *testing.T, source *rig.Source, query string) {
	t.Helper()
	rig.Eventually(t, func() error {
		if source.Value(query) != "t" {
			return errors.New("not yet: " + query)
		}
		return nil
	})
}

// A failover is a mirror and a connector that have run on a primary, and its standby.
type failover struct {
	server           *localpg.Server
	primary, standby *rig.Source
	mirror           *rig.Mirror
	connector        *rig.Tailrace
}

func newFailover(t *testing.T) *failover {
	t.Parallel()
	f := &failover{server: rig.OwnServer(t, fixture.PostgresRelease(t, "17.10"))}
	f.primary = rig.NewSourceOn(t, f.server, "", fixture.OneTable, fixture.KeylessTable)
	standby, err := f.server.Standby(t.Context(), "hot_standby_feedback=on", "sync_replication_slots=on")
	f.standby = succeeding(t, f.primary, standby, err)
	f.mirror, f.connector = setups.Direct.Mirror(t, f.primary), fixture.ConnectorOn(t, f.primary, append(fixture.PlainJSON, "slot.failover=true")...)
	f.mirror.Sync()
	f.connector.Start().Stop()
	return f
}

// synchronise may need the slots to move on first, past what the standby has discarded.
func (f *failover) synchronise(t *testing.T) {
	rig.Eventually(t, func() error {
		f.awaitReplay(t)
		if f.standby.Value("SELECT count(*) FROM pg_replication_slots WHERE synced AND NOT temporary") == "2" {
			return nil
		}
		f.primary.Exec("SELECT pg_log_standby_snapshot()")
		f.catchUp()
		f.standby.Exec("SELECT pg_reload_conf()") // which wakes the worker that synchronises them
		const slots = "SELECT slot_name, failover, restart_lsn, confirmed_flush_lsn, catalog_xmin, xmin FROM pg_replication_slots"
		return fmt.Errorf("the primary has the slots %q, and the standby %q", f.primary.Query(slots), f.standby.Query(slots))
	})
}

func (f *failover) awaitReplay(t *testing.T) {
	awaitValue(t, f.standby, "SELECT pg_last_wal_replay_lsn() >= '"+f.primary.Value("SELECT pg_current_wal_flush_lsn()")+"'")
}

func (f *failover) catchUp() {
	f.mirror.Sync()
	f.connector.Start().CatchUp()
	f.connector.Stop()
}

func (f *failover) promote() {
	f.server.Crash()
	f.standby.Exec("SELECT pg_promote()")
	f.mirror.Source, f.mirror.SourceURL, f.connector.Source = f.standby, f.standby.URL, f.standby
	f.connector.Set("database.port=" + portOf(f.standby))
}

func TestFailoverWithSynchronisedSlotsLosesNothing(t *testing.T) {
	f := newFailover(t)
	f.synchronise(t)
	f.primary.Exec("INSERT INTO bag VALUES (1)")
	f.catchUp()
	f.primary.Exec("INSERT INTO bag VALUES (2); DELETE FROM t WHERE id = 1")
	f.awaitReplay(t)
	f.promote()
	f.standby.Exec("INSERT INTO bag VALUES (3)")
	f.mirror.Sync()
	fixture.MustConverge(t, f.connector.Start(), "t", "id", "v")
	if events := f.connector.Events("bag"); len(events) != 3 {
		t.Errorf("3 inserts gave %v", events)
	}
}

func TestFailoverToAStandbyThatWasBehindIsNamed(t *testing.T) {
	f := newFailover(t)
	f.synchronise(t)
	f.standby.Exec("ALTER SYSTEM SET primary_conninfo = ''", "SELECT pg_reload_conf()")
	awaitValue(t, f.standby, "SELECT count(*) = 0 FROM pg_stat_activity WHERE backend_type = 'slotsync worker'")
	awaitValue(t, f.primary, "SELECT count(*) = 0 FROM pg_replication_slots WHERE slot_name = 'standby' AND active")
	f.primary.Exec("INSERT INTO t VALUES (3, 'lost')")
	f.catchUp()
	f.promote()
	f.standby.Exec("INSERT INTO t VALUES (4, 'kept')", "CREATE TABLE filler AS SELECT generate_series(1, 100000); DROP TABLE filler")
	f.mirror.Once().MustFail(t, "is not the one that was mirrored")
	f.mirror.Sync("--on-gap", "recopy")
	f.connector.Launch().AwaitOutput("has branched off")
}

func TestFailoverWithoutTheSlotsIsNamed(t *testing.T) {
	f := newFailover(t)
	f.primary.Exec("DELETE FROM t WHERE id = 1")
	f.awaitReplay(t)
	f.promote()
	f.connector.Launch().AwaitOutput("is gone, and with it the changes")
	f.mirror.Once().MustFail(t, "is gone", "--recopy")
	attach := f.mirror.Do("attach") // by one who wrongly takes it for drained
	attach.MustFail(t, "tables not equal: 1")
	if !strings.Contains(attach.Stdout, "row id=1 is extra") {
		t.Error(attach.Stdout)
	}
	f.mirror.Must("attach --repair")
	f.mirror.Sync()
}

func TestUpgradeNeedsNoNewCopy(t *testing.T) {
	t.Parallel()
	server := rig.OwnServer(t, fixture.PostgresRelease(t, "16.14"))
	source := rig.NewSourceOn(t, server, "", fixture.MovedTables)
	m := setups.ThroughKafka.Mirror(t, source)
	m.Sync()
	source.Disconnect()
	upgraded, err := server.Upgrade(t.Context(), fixture.PostgresRelease(t, "17.10"))
	fixture.AttachTo(t, m, succeeding(t, source, upgraded, err))
	m.MustHold(`SELECT count(DISTINCT _data_version) FROM public."gappy$changes"`, "1")
}
