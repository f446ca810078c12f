package mirror

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
	"github.com/tailrace-cdc/tailrace/internal/check"
)

func TestCheckNamesEveryProblemAndItsStatementsMendThem(t *testing.T) {
	setups.OnNone(t)
	server := rig.OwnServer(t, rig.SharedServer(t).Installation, "wal_level", "autovacuum=off")
	source := rig.NewSourceOn(t, server, "", `
		CREATE ROLE "Reader" LOGIN PASSWORD 'hunter2'; CREATE SCHEMA sales;
		CREATE TABLE sales.keyless (v int); CREATE UNLOGGED TABLE scratch (); CREATE TABLE "new
line" (id int PRIMARY KEY); CREATE TABLE policed (id int PRIMARY KEY); ALTER TABLE policed ENABLE ROW LEVEL SECURITY;
		INSERT INTO sales.keyless VALUES (1); INSERT INTO policed VALUES (1)`)
	m := setups.Direct.Mirror(t, source)
	m.SourceURL = source.URLAs("Reader", "hunter2")
	const footprint = "SELECT pg_snapshot_xmax(pg_current_snapshot())"
	before := source.Value(footprint)

	findings := fixture.Check(t, m.Addresses()...)
	fixture.MustFind(t, findings, "problem server: wal_level is replica => ALTER SYSTEM SET wal_level", `problem role: replication connection => ALTER ROLE "Reader" REPLICATION;`,
		"problem tables: sales.keyless has no usable replica identity => REPLICA IDENTITY FULL;", "warning tables: public.scratch is an unlogged table", `problem tables: public.new\nline => U&"new\+00000Aline"`,
		"problem tables: may not use the schema => GRANT USAGE", "problem tables: may not read table public.policed => GRANT SELECT", "problem tables: row-level security => BYPASSRLS",
		"problem tables: cannot set up publication => CREATE PUBLICATION", "warning server: max_slot_wal_keep_size => --wal-ceiling")
	rig.Run(t, "check", "--source", m.SourceURL).MustFail(t, "problems")
	if left, _ := os.ReadDir(filepath.Dir(strings.TrimPrefix(m.Target, "duckdb://"))); source.Value(footprint) != before || len(left) > 0 {
		t.Errorf("the check has written in the source, or has left %v", left)
	}

	for _, f := range findings {
		for line := range strings.SplitSeq(f.Fix, "\n") {
			if strings.HasSuffix(line, ";") {
				source.Exec(line)
			}
		}
	}
	source.Exec("DROP TABLE scratch")
	source.Disconnect()
	if err := server.Restart(t.Context(), func(string) error { return nil }); err != nil {
		t.Fatal(err)
	}
	if findings = fixture.Check(t, m.Addresses()...); check.Count(findings, check.OK) != len(findings) {
		t.Errorf("after every statement: %v", findings)
	}
	m.Sync()
	fixture.MustFind(t, fixture.Check(t, m.Addresses()...), "ok stage: has run before", "ok slots: is free")
	source.Exec("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots")
	fixture.MustFind(t, fixture.Check(t, m.Addresses()...), "problem slots: is gone => --recopy")
}

// No cloud is within reach, so a role stands in for each.
func TestCheckSpeaksEachCloudsLanguage(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSourceOn(t, rig.OwnServer(t, rig.SharedServer(t).Installation, "wal_level=replica", "max_replication_slots=0"), "", fixture.OneTable, "CREATE ROLE app LOGIN PASSWORD 'hunter2'")
	for _, c := range [][4]string{
		{"SELECT", "start Postgres with -c wal_level=logical", "-c max_replication_slots=10", "REPLICATION"},
		{"CREATE ROLE azure_pg_admin", "--name wal_level --value logical", "--name max_replication_slots --value 10", "REPLICATION"},
		{"CREATE ROLE cloudsqlsuperuser", "--database-flags=cloudsql.logical_decoding=on", "--database-flags=max_replication_slots=10", "REPLICATION"},
		{"CREATE ROLE rds_superuser", "--db-parameter-group-name GROUP --parameters ParameterName=rds.logical_replication,ParameterValue=1", "pending-reboot", "GRANT rds_replication"},
		{"CREATE FUNCTION aurora_version() RETURNS int RETURN 1", "modify-db-cluster-parameter-group", "the writer instance", "GRANT rds_replication"},
	} {
		source.Exec(c[0])
		fixture.MustFind(t, fixture.Check(t, "--source", source.URLAs("app", "hunter2")), "problem server: wal_level => "+c[1], "problem server: none is free => "+c[2], "problem role: app => "+c[3])
	}
}

func TestCheckGoesOnPastWhatItCannotReach(t *testing.T) {
	setups.OnNone(t)
	closed, file := fixture.ClosedAddress(t), fixture.WriteFile(t, "file", "")
	fixture.MustFind(t, fixture.Check(t, "--source", "postgres://app:hunter2@"+closed+"/shop", "--kafka", closed, "--stage", "file://"+file+"/stage", "--target", "duckdb://"+file+"/m.duckdb"),
		"problem server: cannot reach Postgres", "problem broker: cannot reach a Kafka broker", "problem stage: is not a folder", "problem duckdb: is not a folder")
}
