package postgres

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

// mirrorWithColumnGrants mirrors the tables a and t as a role that may read neither a table's system columns nor t.pad.
func mirrorWithColumnGrants(t *testing.T, source *rig.Source) *rig.Mirror {
	role := rig.UniqueName()
	source.Exec("CREATE ROLE "+role+" LOGIN REPLICATION PASSWORD 'p'", "GRANT SELECT (id, v) ON t TO "+role, "GRANT SELECT (id) ON a TO "+role, "CREATE PUBLICATION granted FOR TABLE a, t")
	m := setups.Direct.Mirror(t, source)
	m.SourceURL, m.Flags = source.URLAs(role, "p"), []string{"--publication", "granted", "--exclude-columns", "public.t.pad"}
	return m
}

func TestColumnGrantsServeEverySnapshotAndVerify(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSourceOn(t, rig.OwnServer(t, rig.SharedServer(t).Installation), "", fixture.ManyChunks)
	m := mirrorWithColumnGrants(t, source)
	m.Once().MustSucceed(t)
	source.Exec("ALTER TABLE t ALTER v TYPE bigint USING id % 7") // which takes a new snapshot of the table
	m.Once().MustSucceed(t)
	const totals = "SELECT concat(count(*), ' ', sum(id * v)) FROM public.t"
	m.MustHold(totals, source.Value(totals))

	if report := verifyBeside(t, m, "ALTER TABLE t ALTER v SET DEFAULT 1"); report != "public.a: equal, rows: 1\npublic.t: equal, rows: 2000\ntables: 2, rows fetched: 0\n" {
		t.Error(report)
	}
}

func TestASnapshotWithColumnGrantsGivesWayAndSurvivesACrash(t *testing.T) {
	setups.OnNone(t)
	// The rows of t have more text than a connection buffers, so that its query lasts.
	source := rig.NewSource(t, `CREATE TABLE a (id int PRIMARY KEY); INSERT INTO a SELECT generate_series(1, 250);
		CREATE TABLE t (id int PRIMARY KEY, v text, pad char(500) DEFAULT '') WITH (fillfactor = 10);
		INSERT INTO t SELECT n, repeat(md5(n::text), 1000) FROM generate_series(1, 1000) n`)
	m := mirrorWithColumnGrants(t, source)
	fixture.KillAfterSnapshotCheckpoint(m)
	source.Exec("DELETE FROM a WHERE id > 1; UPDATE a SET id = -1; UPDATE t SET v = 'new' WHERE id IN (1, 1000)")
	process := m.Start("--once", "--copy-rate", "250")
	process.AwaitOutput("msg=copied table=public.a")
	awaitTrue(t, source, "SELECT count(*) > 0 FROM pg_stat_progress_copy WHERE datname = current_database() AND tuples_processed > 0")
	impatient(source).Exec("ALTER TABLE t ALTER v SET DEFAULT ''")
	process.AwaitOutput("the snapshot yields")
	process.Wait().MustSucceed(t)
	const digest = "SELECT md5(string_agg(concat(id, v), ' ' ORDER BY id)) FROM public.t"
	m.MustHold(digest, source.Value(digest))
	m.MustHold("SELECT id FROM public.a", "-1")
}
