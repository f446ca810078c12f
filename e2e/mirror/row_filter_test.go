package mirror

import (
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

const regionalTables = `CREATE TABLE t (id int PRIMARY KEY, region text, v int); CREATE TABLE whole (LIKE t); ALTER TABLE whole REPLICA IDENTITY FULL;
	INSERT INTO t VALUES (1, 'EU', 1), (2, 'US', 2), (3, NULL, 3), (4, 'EU', 4), (5, 'US', 5); INSERT INTO whole SELECT * FROM t`

func TestRowsEnterAndLeaveAFilter(t *testing.T) {
	setups.OnEvery(t, func(t *testing.T, setup rig.Setup) {
		source := rig.NewSource(t, regionalTables)
		m := setup.Mirror(t, source)
		m.Shape.Where = "region = 'EU'"
		m.Sync("--row-filter", "public.*: region = 'EU'")
		for _, table := range []string{"t", "whole"} {
			source.Exec(strings.ReplaceAll(`UPDATE $t SET region = 'US' WHERE id = 1; UPDATE $t SET region = 'EU' WHERE id = 2; UPDATE $t SET v = 30 WHERE id = 3;
				UPDATE $t SET id = 40, region = NULL WHERE id = 4; UPDATE $t SET id = 50, region = 'EU' WHERE id = 5;
				INSERT INTO $t VALUES (6, 'EU', 6), (7, 'US', 7), (8, 'US', 8); DELETE FROM $t WHERE id = 8`, "$t", table))
		}
		m.Sync() // The stored filter outlasts a forgotten flag.
		m.MustHold("SELECT count(*) FROM public.t$changes WHERE region = 'US' OR v IN (3, 30)", "0")
		m.Verify().MustSucceed(t)
	})
}

func TestFilterFollowsRenamesAndAChangedFilterTakesASnapshot(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, regionalTables, "DROP TABLE whole")
	m := setups.Direct.Mirror(t, source)
	m.Shape.Where = "region = 'EU'"
	m.Sync("--row-filter", "t: region = 'EU'")

	source.Exec("ALTER TABLE t RENAME TO u; ALTER TABLE u RENAME region TO area", "INSERT INTO u VALUES (6, 'US', 6), (7, 'EU', 7)")
	m.Shape.Where = "area = 'EU'"
	m.Sync()
	m.Sync("--recopy")

	m.Do("alter", "--row-filter", "u: region = 'US'").MustFail(t, "tests column region")
	m.Do("alter", "--row-filter", "u: area = 'US'").MustSucceed(t)
	m.Shape.Where = "area = 'US'"
	m.Sync()

	source.Exec("ALTER TABLE u DROP area", "INSERT INTO u VALUES (8, 8)")
	m.Once().MustFail(t, "public.u is quarantined", "tests column area")
	m.Do("alter", "--reset", "row.filter").MustSucceed(t)
	m.Shape.Where = ""
	m.Sync()
}

// Postgres judges each condition too.
func TestFiltersMeanWhatTheyDoInSQL(t *testing.T) {
	setups.OnNone(t)
	conditions := []string{
		"i > 1 AND i <= 3", "i NOT IN (1, 2)", "i <> 2.5", "NOT (i = 1 OR ok)", "ok IS NOT TRUE", "ok = false", "NOT ok",
		"n >= 1.50", "n BETWEEN -1 AND 1.5", "f < 0.1", "f > 1", "s LIKE 'a_c%'", `s NOT LIKE '%\%'`, "s = 'it''s'", "c = 'ab'",
		"d >= '2024-02-29'", "d < '1969-12-31'", "z > '2024-02-29 12:00:00+02'", "ts <= '2024-02-29'", "u = 'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'",
		`"Odd One" IS NULL OR i = 4 AND NOT ok`,
	}
	source := rig.NewSource(t, `CREATE TABLE model (i int, ok bool, n numeric(50, 2), f real, s text, c char(4), d date, z timestamptz, ts timestamp, u uuid, "Odd One" int);
		ALTER TABLE model REPLICA IDENTITY FULL; INSERT INTO model VALUES
		(1, true, 1.5, 0.1, 'abc', 'ab', '2024-02-29', '2024-02-29 10:00:00+00', '2024-02-29 00:00:00', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', 1),
		(2, false, 'NaN', 'NaN', 'it''s', 'abc', 'infinity', '2024-02-29 10:00:00.000001+00', '2024-02-29 00:00:00.5', gen_random_uuid(), NULL),
		(3, NULL, -1.01, '-Infinity', 'aéc 100%', ' ab', '0044-03-15 BC', '-infinity', '-infinity', NULL, 3),
		(4, false, 1.49, 0.05, 'ABC', NULL, '1969-12-31', NULL, NULL, NULL, 4), (NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)`)
	m := setups.Direct.Mirror(t, source)
	name := func(i int) string { return "t_" + string(rune('a'+i)) }
	for i, condition := range conditions {
		source.Exec(strings.ReplaceAll("CREATE TABLE $t AS TABLE model; ALTER TABLE $t REPLICA IDENTITY FULL", "$t", name(i)))
		m.Flags = append(m.Flags, "--row-filter", name(i)+": "+condition)
	}
	m.Once().MustSucceed(t)
	for i, condition := range conditions {
		m.Shape.Where = condition
		if err := m.Compare("public." + name(i)); err != nil {
			t.Errorf("%s: %v", condition, err)
		}
	}
}

func TestBadRulesAreRefusedBeforeAnythingIsMade(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, regionalTables, "CREATE TYPE stage AS ENUM ('live', 'test'); ALTER TABLE t ADD stage stage")
	m := setups.Direct.Mirror(t, source)
	for _, bad := range []struct{ flag, value, phrase string }{
		{"--row-filter", "t: region = EU", "does not parse"},
		{"--row-filter", "t: v = 'many'", `"many" is not such a value`},
		{"--row-filter", "t: stage <> 'Test'", `has no label "Test"`},
		{"--row-filter", "orders_*: v = 1", "matches no mirrored table"},
		{"--column-types", "public.t.id=double", "it is in the key"},
		{"--column-types", "*.*.price=text", "matches no mirrored column"},
		{"--history", "public.x*", "matches no mirrored table"},
		{"--rename", "sales.*=shop.*", "sales.*"},
	} {
		for _, command := range [][]string{{"check"}, {"mirror", "run", "--once"}, {"mirror", "create"}} {
			result := rig.Run(t, slices.Concat(command, m.Addresses(), []string{bad.flag, bad.value})...)
			if result.Code == 0 || !strings.Contains(strings.Join(strings.Fields(result.Stdout+result.Stderr), " "), bad.phrase) {
				t.Errorf("%s with %s gives %+v", command, bad.value, result)
			}
		}
	}
	if slots, publications := source.Slots(), source.Value("SELECT count(*) FROM pg_publication"); len(slots) > 0 || publications != "0" {
		t.Errorf("the source has the slots %q, and %s publications", slots, publications)
	}
	if listed := rig.Run(t, "mirror", "list", "--target", m.Target); strings.Contains(listed.Stdout, source.Name) {
		t.Errorf("the refused mirror is listed:\n%s", listed.Stdout)
	}
}

func TestFilterCoversADetachedPartitionAndATableThatTakesTheName(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, `CREATE TABLE t (id int PRIMARY KEY, region text) PARTITION BY RANGE (id);
		CREATE TABLE early PARTITION OF t FOR VALUES FROM (0) TO (10); CREATE TABLE late PARTITION OF t DEFAULT;
		INSERT INTO t VALUES (1, 'EU'), (2, 'US'), (11, 'EU'), (12, 'US');
		CREATE TABLE next (id int PRIMARY KEY, region text, v int); INSERT INTO next VALUES (21, 'EU'), (22, 'US')`)
	m := setups.Direct.Mirror(t, source)
	m.Once("--row-filter", "public.t: region = 'EU'").MustSucceed(t)

	source.Exec("ALTER TABLE t DETACH PARTITION early")
	if log := m.Once().MustSucceed(t).Stderr; !strings.Contains(log, "gets the same row filter") {
		t.Errorf("the log has no warning:\n%s", log)
	}
	m.MustHold("SELECT id FROM public.early", "1")
	m.Once("--row-filter", "public.t: region = 'EU' AND id > 0").MustSucceed(t)
	m.MustHold("SELECT id FROM public.early", "1")
	m.Once("--row-filter", "public.t: region = 'EU' AND id > 0; public.early: id IS NOT NULL").MustSucceed(t)
	m.MustHold("SELECT id FROM public.early ORDER BY id", "1", "2")

	process := m.Start()
	source.Exec("DROP TABLE t; ALTER TABLE next RENAME TO t")
	m.AwaitRows("SELECT id FROM public.t", "21")
	process.Stop()
}
