//go:build interop

package iceberg

import (
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

// governedLake returns a lake's mirror, the same in Snowflake, and a way to run statements there in which @ stands for the schema.
func governedLake(t *testing.T, tables string) (m, there *rig.Mirror, govern func(...string)) {
	m, there = lakeInSnowflake(t, rig.NewSource(t, tables))
	m.Once().MustSucceed(t)
	govern = func(statements ...string) {
		t.Helper()
		for _, statement := range statements {
			if _, err := there.Query(strings.ReplaceAll(statement, "@", there.Database()+".public.")); err != nil {
				t.Fatal(err)
			}
		}
	}
	govern("CREATE MASKING POLICY @no_text AS (v VARCHAR) RETURNS VARCHAR -> NULL", "CREATE ROW ACCESS POLICY @by_region AS (r VARCHAR) RETURNS BOOLEAN -> r = 'eu'")
	return m, there, govern
}

func TestTheFormsOfALakeKeepTheirPolicies(t *testing.T) {
	t.Parallel()
	m, there, govern := governedLake(t, "CREATE TABLE t (id int PRIMARY KEY, region text, ssn text, n int); INSERT INTO t VALUES (1, 'eu', '123', 1)")
	for _, object := range []string{"TABLE @t", "VIEW @t$view", "VIEW @t$live", "TABLE @t$dynamic"} {
		govern("ALTER "+object+" ALTER COLUMN ssn SET MASKING POLICY @no_text", "ALTER "+object+" ADD ROW ACCESS POLICY @by_region ON (region)")
	}
	m.Source.Exec("ALTER TABLE t RENAME ssn TO swap; ALTER TABLE t RENAME region TO ssn; ALTER TABLE t RENAME swap TO region; ALTER TABLE t ALTER n TYPE text")
	m.Once().MustSucceed(t)
	mustEqualInForms(t, there, "", "$live", "$view", "$dynamic")
	fixture.MustHavePolicies(t, there, "T BY_REGION SSN", "T$DYNAMIC BY_REGION SSN", "T$DYNAMIC.REGION NO_TEXT", "T$LIVE BY_REGION SSN", "T$LIVE.REGION NO_TEXT",
		"T$VIEW BY_REGION SSN", "T$VIEW.REGION NO_TEXT", "T.REGION NO_TEXT")

	m.Source.Exec("ALTER TABLE t RENAME TO u")
	m.Once().MustSucceed(t)
	fixture.MustHavePolicies(t, there, "U BY_REGION SSN", "U$DYNAMIC BY_REGION SSN", "U$DYNAMIC.REGION NO_TEXT", "U$LIVE BY_REGION SSN", "U$LIVE.REGION NO_TEXT",
		"U$VIEW BY_REGION SSN", "U$VIEW.REGION NO_TEXT", "U.REGION NO_TEXT")

	for _, statement := range fixture.StatementsWith(there, "CREATE OR REPLACE DYNAMIC TABLE") {
		if strings.Contains(statement, "RECURSIVE") {
			t.Errorf("no key has changed, and the dynamic table is refreshed in full: %s", statement)
		}
	}
	if err := rig.Emulator(t).Parse(t.Context(), fixture.StatementsWith(there, "WITH MASKING POLICY")); err != nil {
		t.Error(err)
	}
}

func TestAPolicyHoldsOnlyItsOwnTableOfALake(t *testing.T) {
	t.Parallel()
	m, there, govern := governedLake(t, "CREATE TABLE t (id int PRIMARY KEY, region text); INSERT INTO t VALUES (1, 'eu'); CREATE TABLE u (id int PRIMARY KEY)")
	govern("ALTER TABLE @t ADD ROW ACCESS POLICY @by_region ON (region)", "ALTER TABLE @t$dynamic ALTER COLUMN region SET MASKING POLICY @no_text")
	m.Source.Exec("INSERT INTO u VALUES (1)")
	m.Once("--exclude-columns", "t.region").MustFail(t, "would lose a policy", "REGION")
	there.MustHold("SELECT t.id, t.region, u.id FROM public.t AS t, public.u AS u", "1 <NULL> 1")
	there.MustHold("SELECT region FROM public.t$dynamic")
	fixture.MustHavePolicies(t, there, "T BY_REGION REGION", "T$DYNAMIC.REGION NO_TEXT")

	govern("ALTER TABLE @t DROP ALL ROW ACCESS POLICIES")
	m.Once().MustSucceed(t)
	for _, form := range []string{"t", "t$live", "t$view", "t$dynamic"} {
		there.MustHold("SELECT * FROM public."+form, "1")
	}
}

func TestAChangeOfTypeUnmasksNoColumnOfALake(t *testing.T) {
	t.Parallel()
	m, there, govern := governedLake(t, "CREATE TABLE t (id int PRIMARY KEY, ssn text); INSERT INTO t VALUES (1, '123')")
	govern("CREATE TAG @pii", "ALTER TAG @pii SET MASKING POLICY @no_text", "ALTER TABLE @t ALTER COLUMN ssn SET TAG @pii = 'yes'")
	m.Source.Exec("ALTER TABLE t ALTER ssn TYPE int USING ssn::int")
	m.Once().MustFail(t, "no tag of column SSN")
	govern("CREATE MASKING POLICY @no_number AS (v NUMBER) RETURNS NUMBER -> NULL", "ALTER TAG @pii SET MASKING POLICY @no_number")
	m.Once().MustSucceed(t)
	mustEqualInForms(t, there, "")
	fixture.MustHavePolicies(t, there, "T.SSN PII")
}

func TestALakeRetiresADroppedTableInSnowflake(t *testing.T) {
	t.Parallel()
	m, there, govern := governedLake(t, "CREATE TABLE t (id int PRIMARY KEY, name text, ssn text); INSERT INTO t VALUES (1, 'a', '123'); CREATE TABLE u (id int PRIMARY KEY)")
	govern("ALTER TABLE @t ALTER COLUMN name SET MASKING POLICY @no_text")
	m.Source.Exec("INSERT INTO t VALUES (2, 'b', '456')", "DROP TABLE t")
	m.Once().MustSucceed(t)
	found, err := there.Query("SELECT table_name FROM information_schema.tables WHERE table_catalog = CURRENT_DATABASE() AND table_name LIKE 'T$%'")
	if err != nil || len(found) != 1 || !strings.HasPrefix(found[0][0], "T$DROPPED_") {
		t.Fatal(found, err)
	}
	retired := found[0][0]
	there.MustHold("SELECT * FROM public."+retired+" ORDER BY id", "1 a 123", "2 b 456")

	m.Source.Exec("CREATE TABLE t (id int PRIMARY KEY, ssn text); INSERT INTO t VALUES (3, '789')")
	m.Once("--exclude-columns", "t.ssn").MustSucceed(t)
	there.MustHold("SELECT * FROM public.t", "3")
	there.MustHold("SELECT * FROM public."+retired+" ORDER BY id", "1 a", "2 b")
	fixture.MustHavePolicies(t, there, retired+".NAME NO_TEXT")
}

func TestTheFormsOfALakeKeepKeysApartUnderACollation(t *testing.T) {
	t.Parallel()
	m, there, govern := governedLake(t, "CREATE TABLE t (k text PRIMARY KEY, n int); INSERT INTO t VALUES ('a', 0), ('A', 0)")
	govern("ALTER DATABASE "+there.Database()+" SET DEFAULT_DDL_COLLATION = 'en-ci'",
		"CREATE OR REPLACE TABLE @t (k VARCHAR, n BIGINT)", "INSERT INTO @t VALUES ('a', 0), ('A', 0)") // It has the collation that a new table would take.
	m.Source.Exec("UPDATE t SET n = 1 WHERE k = 'a'; INSERT INTO t VALUES ('b', 0)")
	m.Once().MustSucceed(t)
	mustEqualInForms(t, there, "", "$live")
}
