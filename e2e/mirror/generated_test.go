package mirror

import (
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

// generatedTables has expressions that depend on a type's modifier, a collation, a function's search path, and a value
// that updates leave out of the log. Not every build of Postgres has ICU.
const generatedTables = `CREATE TYPE mood AS ENUM ('sad', 'fine');
	DO $$BEGIN CREATE COLLATION words FROM "und-x-icu"; EXCEPTION WHEN undefined_object THEN CREATE COLLATION words FROM "C"; END$$;
	CREATE FUNCTION twice(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT 2 * $1';
	CREATE FUNCTION fourfold(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN twice(twice($1)); END';
	CREATE TABLE t (
		one int NOT NULL GENERATED ALWAYS AS (1) STORED, id int PRIMARY KEY, n int, u text COLLATE words, body text, m mood,
		third numeric(9, 2) GENERATED ALWAYS AS (n / 3.0) STORED, four bigint GENERATED ALWAYS AS (fourfold(n)) STORED,
		early bool GENERATED ALWAYS AS (u < 'B') STORED, doc jsonb GENERATED ALWAYS AS (n::text::jsonb) STORED);
	CREATE TABLE keyless (n int, twice int GENERATED ALWAYS AS (2 * n) STORED); ALTER TABLE keyless REPLICA IDENTITY FULL;
	CREATE TABLE keyed (mail text, folded text GENERATED ALWAYS AS (lower(mail)) STORED PRIMARY KEY); ALTER TABLE keyed REPLICA IDENTITY FULL;
	CREATE TABLE parted (id int PRIMARY KEY, n int, next int GENERATED ALWAYS AS (n + 1) STORED) PARTITION BY HASH (id);
	CREATE TABLE p0 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 0); CREATE TABLE p1 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 1);
	ALTER TABLE t ALTER body SET STORAGE EXTERNAL, ADD size int NOT NULL GENERATED ALWAYS AS (coalesce(length(body) + n, 0)) STORED,
		ADD glad bool[] GENERATED ALWAYS AS (ARRAY[m > 'sad']) STORED;
	INSERT INTO t (id, n, u, body, m) VALUES (1, 1, 'a', repeat('x', 9000), 'sad'); INSERT INTO keyless VALUES (1), (1); INSERT INTO keyed VALUES ('A')`

func mustTakeNoSnapshot(t *testing.T, m *rig.Mirror) {
	t.Helper()
	if log := m.Once().MustSucceed(t).Stderr; strings.Contains(log, "snapshot") {
		t.Errorf("the changes were not followed:\n%s", log)
	}
	if err := m.Compare(); err != nil {
		t.Fatal(err)
	}
}

func followGeneratedColumns(t *testing.T, m *rig.Mirror) {
	m.Sync()
	m.Source.Exec(`INSERT INTO t (id, n, u, body, m) SELECT i, i, chr(97 + i % 3), CASE WHEN i % 50 = 0 THEN repeat('y', 9000) ELSE '' END, 'fine' FROM generate_series(2, 600) i;
		INSERT INTO t (id) VALUES (0); INSERT INTO parted SELECT i, i FROM generate_series(1, 20) i`,
		"UPDATE t SET n = n + 1, u = $$'); --\\$$ WHERE id % 25 = 0", "UPDATE t SET n = 5 WHERE id = 1", "UPDATE t SET id = -id WHERE id IN (1, 50)", "DELETE FROM t WHERE id IN (2, 100)",
		"INSERT INTO keyless VALUES (2), (NULL); UPDATE keyless SET n = 3 WHERE n = 1; DELETE FROM keyless WHERE n = 2",
		"INSERT INTO keyed VALUES ('B'), ('C'); UPDATE keyed SET mail = 'D' WHERE mail = 'A'; DELETE FROM keyed WHERE mail = 'B'",
		"UPDATE parted SET id = id + 101, n = -n WHERE id < 9", "ALTER TABLE t RENAME n TO amount; ALTER TABLE t RENAME four TO quadruple; UPDATE t SET amount = 7 WHERE id = 150",
		"ALTER TABLE t DROP third; UPDATE t SET amount = 8 WHERE id = 200")
	mustTakeNoSnapshot(t, m)

	m.Source.Exec("UPDATE t SET amount = 9 WHERE id = 3", "ALTER TABLE t ALTER quadruple DROP EXPRESSION; UPDATE t SET quadruple = 0 WHERE id = 4",
		"ALTER TABLE parted ADD last int GENERATED ALWAYS AS (n - 1) STORED; INSERT INTO parted VALUES (50, 50)")
	m.Sync()
	m.Verify().MustSucceed(t)
}

func TestGeneratedColumnsAreComputedFromEachChange(t *testing.T) {
	setups.OnEvery(t, func(t *testing.T, setup rig.Setup) {
		m := setup.Mirror(t, rig.NewSource(t, generatedTables))
		followGeneratedColumns(t, m)
		// Each version has its own value, and not that of the row as it is now.
		m.MustHold("SELECT count(*) FROM public.t$changes WHERE quadruple <> 4 * amount AND id <> 4", "0")
	})
}

func TestComputingGeneratedColumnsLaterTakesASnapshotOfTheirTables(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, fixture.OneTable, "CREATE TABLE u (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (2 * id) STORED); INSERT INTO u VALUES (1)")
	m := setups.Direct.Mirror(t, source)
	m.Once("--generated-columns", "omit").MustSucceed(t)
	source.Exec("INSERT INTO u VALUES (2)")
	m.Do("alter", "--generated-columns", "compute").MustSucceed(t)
	if log := m.Once().MustSucceed(t).Stderr; strings.Contains(log, "table=public.t ") {
		t.Errorf("a table without a generated column was read again:\n%s", log)
	}
	m.MustHold("SELECT * FROM public.u ORDER BY id", "1 2", "2 4")
}

func TestExpressionThatCannotBeEvaluatedQuarantinesItsTable(t *testing.T) {
	setups.OnNone(t)
	const define = "CREATE OR REPLACE FUNCTION f(text) RETURNS int IMMUTABLE LANGUAGE plpgsql AS "
	source := rig.NewSource(t, fixture.OneTable, define+`$$BEGIN
			IF current_setting('transaction_read_only')::bool THEN RAISE 'no length for %', $1; END IF; RETURN length($1); END$$`,
		"CREATE TABLE u (id int PRIMARY KEY, ssn text, size int GENERATED ALWAYS AS (f(ssn)) STORED)")
	m := setups.Direct.Mirror(t, source)
	m.Stage, m.Flags = rig.Folder(t), []string{"--exclude-columns", "u.ssn", "--allow-columns", "u.size"}
	m.Once().MustSucceed(t)
	source.Exec("INSERT INTO u VALUES (1, '"+hiddenSSN+"')", "UPDATE u SET id = 2; UPDATE t SET v = 'new'")
	result := m.Once()
	result.MustFail(t, "public.u is quarantined", "(size) cannot be computed: SQLSTATE P0001", "--generated-columns omit")
	m.MustHold(statuses(m), "public.t following", "public.u quarantined")
	mustHideSSN(t, m, result.Stderr)

	source.Exec(define + "$$BEGIN RETURN length($1); END$$")
	m.Once().MustSucceed(t)
	m.MustHold("SELECT * FROM public.u", "2 11")
}

func TestCheckFindsGeneratedColumnsThatCannotBeComputed(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, `CREATE FUNCTION f(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT $1'; REVOKE EXECUTE ON FUNCTION f FROM PUBLIC;
		CREATE TABLE t (id int PRIMARY KEY, same int GENERATED ALWAYS AS (f(id)) STORED); CREATE TABLE keyed (n int, id int GENERATED ALWAYS AS (n) STORED PRIMARY KEY)`)
	role := rig.UniqueName()
	source.Exec("CREATE ROLE " + role + " LOGIN REPLICATION PASSWORD 'hunter2' IN ROLE pg_read_all_data")
	fixture.MustFind(t, fixture.Check(t, "--source", source.URLAs(role, "hunter2")),
		"problem tables: permission denied for function f => --exclude-columns", `problem tables: a key column of table public.keyed is generated => "keyed" REPLICA IDENTITY FULL`)
}

func TestASuperuserComputesNothingWithAnotherRolesCode(t *testing.T) {
	setups.OnNone(t)
	role := rig.UniqueName()
	source := rig.NewSource(t, "CREATE ROLE "+role+"; GRANT CREATE ON SCHEMA public TO "+role, "SET LOCAL ROLE "+role+`;
		CREATE FUNCTION f(int, int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT $1'; CREATE OPERATOR ### (leftarg = int, rightarg = int, function = f);
		CREATE DOMAIN amount AS int;
		CREATE TABLE by_operator (id int PRIMARY KEY, g int GENERATED ALWAYS AS (id ### 1) STORED);
		CREATE TABLE by_domain (id int PRIMARY KEY, list amount[], g int GENERATED ALWAYS AS (cardinality(list)) STORED);
		CREATE TABLE plain (id int PRIMARY KEY, other amount, g int GENERATED ALWAYS AS (id * 2) STORED)`)
	fixture.MustFind(t, fixture.Check(t, "--source", source.URL),
		"problem tables: uses function public.f(integer,integer), which role "+role+" can redefine => --generated-columns omit",
		"problem tables: uses type public.amount, which role "+role+" can redefine => --generated-columns omit")
}
