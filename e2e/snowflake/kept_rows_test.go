//go:build interop

package snowflake

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

func TestPoliciesSurviveAdoptionAndWidening(t *testing.T) {
	t.Parallel()
	m := adoptAndWiden(t, func(m *rig.Mirror) { m.Once().MustSucceed(t) })
	if err := rig.Emulator(t).Parse(t.Context(), fixture.StatementsWith(m, "ALTER TABLE", "$HISTORY", "_DELETED")); err != nil {
		t.Error(err)
	}
}

// Each run dies just after the first statement that no run has sent before.
func TestCrashAtEveryStatementOfAWidening(t *testing.T) {
	t.Parallel()
	adoptAndWiden(t, func(m *rig.Mirror) {
		m.Steer("cut-off", "")
		for result := m.Once(); result.Code != 0; result = m.Once() {
			result.MustFail(t, "cut off")
		}
	})
}

func adoptAndWiden(t *testing.T, widen func(*rig.Mirror)) *rig.Mirror {
	m := setups.Emulated.Mirror(t, rig.NewSource(t, "CREATE TABLE t (id int PRIMARY KEY, region text, salary numeric); INSERT INTO t VALUES (1, 'eu', 10.5), (2, 'us', 20)"))
	m.Flags = []string{"--adopt-tables", "t", "--soft-delete", "--history", "t"}
	in := m.Database() + ".public."
	mask := func(object string) string {
		return "ALTER " + object + " ALTER COLUMN salary SET MASKING POLICY " + in + "no_number"
	}
	m.Tamper("CREATE SCHEMA IF NOT EXISTS public", "CREATE TABLE public.t (id NUMBER(38, 0), salary NUMBER(38, 6), region VARCHAR(256))",
		"INSERT INTO public.t VALUES (1, 10.5, 'eu'), (3, 30.5, 'gone')",
		"CREATE MASKING POLICY "+in+"no_number AS (v NUMBER) RETURNS NUMBER -> NULL", mask("TABLE "+in+"t"),
		"CREATE ROW ACCESS POLICY "+in+"by_region AS (r VARCHAR) RETURNS BOOLEAN -> r = 'eu'", "ALTER TABLE "+in+"t ADD ROW ACCESS POLICY "+in+"by_region ON (region)")
	m.Once().MustSucceed(t)
	fixture.MustHavePolicies(t, m, "T BY_REGION REGION", "T.SALARY NO_NUMBER")

	m.Tamper(mask("TABLE "+in+"t$changes"), mask("TABLE "+in+"t$history"), mask("VIEW "+in+"t$live"))
	m.Source.Exec("UPDATE t SET salary = 1.2345 WHERE id = 2")
	widen(m)
	m.MustHold("SELECT id, salary::VARCHAR AS amount, _deleted FROM public.t$live ORDER BY id", "1 10.5000 false", "2 1.2345 false", "3 30.5000 true")
	m.MustHold("SELECT salary::VARCHAR AS amount FROM public.t$history ORDER BY id, _version", "10.5000", "20.0000", "1.2345")
	fixture.MustHavePolicies(t, m, "T BY_REGION REGION", "T$CHANGES.SALARY NO_NUMBER", "T$HISTORY.SALARY NO_NUMBER", "T$LIVE.SALARY NO_NUMBER", "T.SALARY NO_NUMBER")
	return m
}
