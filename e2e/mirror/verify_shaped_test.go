package mirror

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

func TestVerifySumsUnboundedNumericsInSQL(t *testing.T) {
	setups.OnEvery(t, func(t *testing.T, setup rig.Setup) {
		source := rig.NewSource(t, "CREATE TABLE t (id numeric PRIMARY KEY, amount numeric); INSERT INTO t VALUES (0, 0.00), (1.50, 100), (10, -0.10), (100.0, NULL)")
		m := setup.Mirror(t, source)
		m.Once().MustSucceed(t)
		source.Exec("INSERT INTO t VALUES (7, 1.2345000)")
		mustContain(t, m.Verify().MustSucceed(t).Stdout, "rows fetched: 0\n")
		m.Tamper("UPDATE public.t SET amount = 10 WHERE id = 1.5", "UPDATE public.t SET amount = 1.2346 WHERE id = 7")
		mustContain(t, m.Verify().Stdout, "NOT equal\n  row id=1.5 differs in amount\n  row id=7 differs in amount\ntables")
	})
}

// A row filter makes verify compute the source's side itself, for values of every type.
func TestVerifyScansAFilteredTableOfEveryType(t *testing.T) {
	setups.OnEvery(t, func(t *testing.T, setup rig.Setup) {
		create, insert := fixture.EveryType()
		source := rig.NewSource(t, create, insert(0), insert(100), "UPDATE t SET c7 = 'NaN' WHERE id = 100")
		m := setup.Mirror(t, source)
		m.Flags, m.Shape.Where = []string{"--row-filter", "public.t: id < 100"}, "id < 100"
		m.Once().MustSucceed(t)
		mustContain(t, m.Verify().MustSucceed(t).Stdout, "equal, rows: "+source.Value("SELECT count(*) FROM t WHERE id < 100"))
		m.Tamper("INSERT INTO public.t (id) VALUES (101)", "DELETE FROM public.t WHERE id = 1")
		mustRepairByRow(t, m, "NOT equal\n  row id=1 is missing\n  row id=101 is extra\ntables")
		m.Sync()
	})
}

func TestVerifyComparesOverriddenTypes(t *testing.T) {
	setups.On(t, setups.WithLocal(setups.All[:2], setups.IcebergFolder), func(t *testing.T, setup rig.Setup) {
		source := rig.NewSource(t, `CREATE TABLE t (id int PRIMARY KEY, span interval, n numeric, flag bool, doc text, twice int GENERATED ALWAYS AS (2 * id) STORED);
			INSERT INTO t SELECT i, i * interval '1.5 s', i / 3.0, i % 2 = 0, '{"n": ' || i || '}' FROM generate_series(1, 50) i; INSERT INTO t VALUES (0)`)
		m := setup.Mirror(t, source)
		m.Flags = []string{"--column-types", "public.t.span=seconds,public.t.n=double,public.t.flag=text,public.t.doc=json"}
		m.Once().MustSucceed(t)
		mustContain(t, m.Verify().MustSucceed(t).Stdout, "equal, rows: 51")
		if m.InLake() {
			return
		}
		m.Tamper("UPDATE public.t SET span = 4, twice = 5 WHERE id = 3")
		mustRepairByRow(t, m, "row id=3 differs in span, twice\ntables")
		m.MustHold("SELECT COUNT(*) FROM public.t WHERE span = 4.5 AND twice = 6", "1")
	})
}

func TestVerifyShowsNoClearValueOfAHashedColumn(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, "CREATE TABLE t (email text PRIMARY KEY, ssn text, n int); INSERT INTO t SELECT 'secret' || i, 'secret-' || i, i FROM generate_series(1, 50) i")
	m, keyFile := setups.Direct.Mirror(t, source), filepath.Join(t.TempDir(), "key")
	if err := os.WriteFile(keyFile, []byte("the key of this test alone"), 0o600); err != nil {
		t.Fatal(err)
	}
	m.Flags = []string{"--hash-columns", "public.t.email,public.t.ssn", "--hash-key-file", keyFile}
	m.Once().MustSucceed(t)
	mustContain(t, m.Verify().MustSucceed(t).Stdout, "rows fetched: 0\n")
	m.Tamper("DELETE FROM public.t WHERE n = 1", "UPDATE public.t SET ssn = NULL WHERE n = 2", "INSERT INTO public.t VALUES ('stray', NULL, 0)")
	if report := mustRepairByRow(t, m, " is missing\n", " differs in ssn\n", "row email=stray is extra\n"); strings.Contains(report, "secret") {
		t.Error(report)
	}
	m.MustHold(`SELECT COUNT(*) FROM public."t$changes" WHERE email LIKE 'secret%' OR ssn LIKE 'secret%'`, "0")
	m.MustHold("SELECT COUNT(*), MIN(LENGTH(ssn)) FROM public.t WHERE n < 3", "2 64")
	if err := os.Remove(keyFile); err != nil {
		t.Fatal(err)
	}
	m.Verify().MustFail(t, "read the hash key")
}

func TestRepairKeepsTheMarksAndTheHistoryOfRenamedShards(t *testing.T) {
	setups.OnEvery(t, func(t *testing.T, setup rig.Setup) {
		source := rig.NewSource(t, `CREATE SCHEMA tenant_a CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO tenant_a.t VALUES (1, 1), (2, 2);
			CREATE SCHEMA tenant_b CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO tenant_b.t VALUES (1, 10);
			CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t SELECT i, i FROM generate_series(1, 5) i`)
		m := setup.Mirror(t, source)
		m.Flags = []string{"--rename", "public.t=shop.u,tenant_*.t=app.t", "--soft-delete", "--synced-at", "--history", "public.t"}
		m.Once().MustSucceed(t)
		source.Exec("DELETE FROM t WHERE id = 5; DELETE FROM tenant_a.t WHERE id = 2")
		mustContain(t, m.Verify().MustSucceed(t).Stdout, "public.t: equal, rows: 4\n", "tenant_a.t: equal, rows: 1\n", "tables: 3, rows fetched: 0\n")
		m.Tamper("UPDATE shop.u SET _deleted = id = 1 WHERE id IN (1, 5)", "UPDATE shop.u SET n = 0 WHERE id = 2", "ALTER TABLE shop.u ADD COLUMN note VARCHAR")
		mustRepairByRow(t, m, "NOT equal\n  row id=1 is missing\n  row id=2 differs in n\n  row id=5 is extra\n", "rows rewritten: 3\n")
		for _, current := range []string{"shop.u WHERE NOT _deleted", `shop."` + inCase(m, "u$live") + `" WHERE NOT _deleted`, `shop."` + inCase(m, "u$history") + `" WHERE _valid_to IS NULL`} {
			m.MustHold("SELECT id, n FROM "+current+" ORDER BY id", "1 1", "2 2", "3 3", "4 4")
		}
		m.MustHold("SELECT id FROM shop.u WHERE _deleted", "5")
	})
}
