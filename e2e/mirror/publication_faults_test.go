package mirror

import (
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
	"github.com/tailrace-cdc/tailrace/internal/check"
)

// The verdict on each table comes from Postgres, which either runs an UPDATE of it or refuses to.
func TestCheckReportsJustThePublicationsThatBreakUpdates(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, `
		CREATE TABLE by_key (id int PRIMARY KEY, region text NOT NULL, n int);
		CREATE TABLE by_region (LIKE by_key INCLUDING ALL); CREATE TABLE listed (LIKE by_key INCLUDING ALL); CREATE TABLE no_key_listed (LIKE by_key INCLUDING ALL);
		CREATE TABLE whole (LIKE by_key INCLUDING ALL); ALTER TABLE whole REPLICA IDENTITY FULL;
		CREATE TABLE whole_listed (LIKE by_key INCLUDING ALL); ALTER TABLE whole_listed REPLICA IDENTITY FULL;
		CREATE TABLE indexed (LIKE by_key); CREATE UNIQUE INDEX i ON indexed (id, region); ALTER TABLE indexed REPLICA IDENTITY USING INDEX i;
		CREATE TABLE parent (LIKE by_key INCLUDING ALL) PARTITION BY RANGE (id);
		CREATE TABLE part (n int, region text NOT NULL, id int NOT NULL); ALTER TABLE parent ATTACH PARTITION part FOR VALUES FROM (0) TO (10);
		CREATE TABLE whole_part PARTITION OF parent DEFAULT; ALTER TABLE whole_part REPLICA IDENTITY FULL;
		CREATE TABLE computed (n int, twice int GENERATED ALWAYS AS (2 * n) STORED); ALTER TABLE computed REPLICA IDENTITY FULL;
		CREATE SCHEMA other; CREATE TABLE other.keyless (n int);
		CREATE PUBLICATION p FOR TABLE computed, by_key WHERE (id > 0), by_region WHERE (region = 'eu'), listed (id, n), no_key_listed (region, n),
			whole WHERE (region = 'eu'), whole_listed (id, n), indexed WHERE (region = 'eu'), parent WHERE (region = 'eu') WITH (publish_via_partition_root);
		CREATE PUBLICATION q FOR TABLE by_key, TABLES IN SCHEMA other`)
	m := setups.Direct.Mirror(t, source)
	findings := slices.Concat(
		fixture.Check(t, append(m.Addresses(), "--publication", "p")...),
		fixture.Check(t, append(m.Addresses(), "--publication", "q", "--tables", "by_key")...))
	for _, row := range source.Query("SELECT schemaname || '.' || relname FROM pg_stat_user_tables WHERE relname <> 'parent'") {
		refusal := source.Try("UPDATE " + row[0] + " SET n = 1")
		reported := slices.ContainsFunc(findings, func(f check.Finding) bool { return strings.Contains(f.Problem, "DELETEs of table "+row[0]+" fail") })
		if reported != (refusal != nil) {
			t.Errorf("check reports %s: %t, and Postgres says: %v", row[0], reported, refusal)
		}
	}
	fixture.MustFind(t, findings, "problem tables: public.by_region fail => REPLICA IDENTITY FULL;", "problem tables: public.no_key_listed fail => add them", "warning tables: other.keyless fail")
}

func TestStartReportsARowFilterThatBreaksUpdates(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, fixture.OneTable, "CREATE PUBLICATION p FOR TABLE t WHERE (v <> 'eu')")
	m := setups.Direct.Mirror(t, source)
	m.Flags = []string{"--publication", "p"}
	const fault, fix = "its row filter uses columns outside the replica identity: v", `ALTER TABLE "public"."t" REPLICA IDENTITY FULL`
	m.Once().MustFail(t, fault, fix)
	source.Exec(fix)
	m.Sync()

	source.Exec("ALTER TABLE t REPLICA IDENTITY DEFAULT")
	if log := m.Once().MustSucceed(t).Stderr; !strings.Contains(log, fault) {
		t.Errorf("a mirror that has run before does not report it:\n%s", log)
	}
}
