//go:build interop

package snowflake

import (
	"strconv"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

// governed returns a mirror of tables t and u, and a way to run statements in which @ stands for their schema.
func governed(t *testing.T) (m *rig.Mirror, govern func(...string)) {
	m = setups.Emulated.Mirror(t, rig.NewSource(t, `
		CREATE TABLE t (id int PRIMARY KEY, region text, salary numeric(8, 2), ssn int); INSERT INTO t VALUES (1, 'eu', 10.5, 123);
		CREATE TABLE u (id int PRIMARY KEY)`))
	m.Sync()
	govern = func(statements ...string) {
		t.Helper()
		for _, statement := range statements {
			if _, err := m.Query(strings.ReplaceAll(statement, "@", m.Database()+".public.")); err != nil {
				t.Fatal(err)
			}
		}
	}
	govern("CREATE MASKING POLICY @no_number AS (v NUMBER) RETURNS NUMBER -> NULL", "CREATE MASKING POLICY @no_text AS (v VARCHAR) RETURNS VARCHAR -> NULL",
		"CREATE ROW ACCESS POLICY @by_region AS (r VARCHAR) RETURNS BOOLEAN -> r = 'eu'", "CREATE TAG @pii", "ALTER TAG @pii SET MASKING POLICY @no_number")
	return m, govern
}

func TestPoliciesSurviveATypeChange(t *testing.T) {
	t.Parallel()
	m := retypeUnderPolicies(t, func(m *rig.Mirror) { m.Once().MustSucceed(t) })
	if err := rig.Emulator(t).Parse(t.Context(), fixture.StatementsWith(m, "POLIC", "CLONE", "OVERWRITE")); err != nil {
		t.Error(err)
	}
}

// Each run dies just after the first statement that no run has sent before.
func TestCrashAtEveryStatementOfATypeChangeUnderPolicies(t *testing.T) {
	t.Parallel()
	retypeUnderPolicies(t, func(m *rig.Mirror) {
		m.Steer("cut-off", "")
		for result := m.Once(); result.Code != 0; result = m.Once() {
			result.MustFail(t, "cut off")
		}
	})
}

func retypeUnderPolicies(t *testing.T, catchUp func(*rig.Mirror)) *rig.Mirror {
	m, govern := governed(t)
	govern("ALTER TAG @pii SET MASKING POLICY @no_text")
	for _, object := range []string{"TABLE @t", "TABLE @t$changes", "VIEW @t$live"} {
		govern("ALTER "+object+" ALTER COLUMN salary SET MASKING POLICY @no_number", "ALTER "+object+" ALTER COLUMN ssn SET TAG @pii = 'it''s (secret)'",
			"ALTER "+object+" ADD ROW ACCESS POLICY @by_region ON (region)")
	}
	m.Source.Exec("ALTER TABLE t ALTER salary TYPE numeric(12, 4), ALTER ssn TYPE text; ALTER TABLE t RENAME region TO area; UPDATE t SET salary = 1.2345")
	catchUp(m)
	if err := m.CompareWhole(); err != nil {
		t.Error(err)
	}
	fixture.MustHavePolicies(t, m, "T BY_REGION AREA",
		"T$CHANGES BY_REGION AREA", "T$CHANGES.SALARY NO_NUMBER", "T$CHANGES.SALARY$V1 NO_NUMBER", "T$CHANGES.SSN PII", "T$CHANGES.SSN$V1 PII",
		"T$LIVE BY_REGION AREA", "T$LIVE.SALARY NO_NUMBER", "T$LIVE.SSN PII", "T.SALARY NO_NUMBER", "T.SSN PII")
	return m
}

func TestAPolicyThatPreventsAChangeQuarantinesItsTable(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ policy, change, reason, fix string }{
		"policy of another type": {
			"ALTER TABLE @t ALTER COLUMN ssn SET MASKING POLICY @no_number", "ALTER ssn TYPE text", "does not match", "ALTER TABLE @t ALTER COLUMN ssn UNSET MASKING POLICY",
		},
		"tag that would stop masking": {
			"ALTER TABLE @t SET TAG @pii = 'all'", "ALTER ssn TYPE text", "no tag of column ssn", "ALTER TAG @pii SET MASKING POLICY @no_text",
		},
		"argument of a row access policy": {
			"ALTER TABLE @t$changes ADD ROW ACCESS POLICY @by_region ON (region)", "DROP region", "a policy depends on it", "ALTER TABLE @t$changes DROP ALL ROW ACCESS POLICIES",
		},
		"no privilege": {"ALTER VIEW @t$live ALTER COLUMN ssn SET MASKING POLICY @no_number", "ADD note text", "APPLY MASKING POLICY", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m, govern := governed(t)
			govern(c.policy)
			policies := m.Steer("may-apply", strconv.FormatBool(c.fix != "")).Policies
			m.Source.Exec("ALTER TABLE t "+c.change, "UPDATE t SET salary = 20; INSERT INTO u VALUES (1)")
			m.Once().MustFail(t, c.reason)
			m.MustHold("SELECT source_table, status FROM "+m.Own("tables")+" ORDER BY 1", "public.t quarantined", "public.u following")
			m.MustHold("SELECT id FROM public.u", "1")
			m.MustHold("SELECT region, ssn FROM public.t$live WHERE salary = 10.5", "eu 123")
			fixture.MustHavePolicies(t, m, policies...)

			m.Steer("may-apply", "true")
			if c.fix != "" {
				govern(c.fix)
			}
			m.Sync()
		})
	}
}

func TestAPolicyKeepsNoExcludedValue(t *testing.T) {
	t.Parallel()
	m, govern := governed(t)
	govern("ALTER TABLE @t ADD ROW ACCESS POLICY @by_region ON (region)")
	m.Once("--exclude-columns", "t.region").MustFail(t, "quarantined")
	m.MustHold("SELECT id, region FROM public.t UNION ALL SELECT id, region FROM public.t$changes", "1 <NULL>", "1 <NULL>")
}
