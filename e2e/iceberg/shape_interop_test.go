//go:build interop

package iceberg

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

func TestTheFormsOfALakeAreRenamedAndCombined(t *testing.T) {
	t.Parallel()
	m, there := lakeInSnowflake(t, rig.NewSource(t, tenants))
	there.Tamper("CREATE SCHEMA crm", "CREATE TABLE crm.people (id INT)")
	m.Once("--rename", tenantRules).MustFail(t, "PEOPLE", "exists already")
	there.Tamper("DROP TABLE crm.people")
	m.Once("--rename", tenantRules).MustSucceed(t)
	there.Tamper("CREATE MASKING POLICY "+there.Database()+".crm.no_text AS (v VARCHAR) RETURNS VARCHAR -> NULL",
		"ALTER VIEW "+there.Database()+".app.orders ALTER COLUMN note SET MASKING POLICY "+there.Database()+".crm.no_text")

	m.Source.Exec("CREATE SCHEMA tenant_c; CREATE TABLE tenant_c.orders (id int PRIMARY KEY); INSERT INTO tenant_c.orders VALUES (1)", "DROP TABLE tenant_b.orders")
	m.Once("--rename", tenantRules).MustSucceed(t)
	for _, form := range []string{"", "$live", "$view", "$dynamic"} {
		there.MustHold("SELECT * FROM crm.people"+form, "1 ann")
		there.MustHold("SELECT SPLIT_PART(_source, '.', 2), id, total FROM app.orders"+form+" ORDER BY 1", "tenant_a 1 10", "tenant_c 1 <NULL>")
	}
	fixture.MustHavePolicies(t, there, "ORDERS.NOTE NO_TEXT")

	m.Once("--rename", "public.users=crm.people").MustSucceed(t)
	there.MustHold("SELECT table_name FROM information_schema.tables WHERE table_catalog = CURRENT_DATABASE() AND table_schema = 'APP'")
}

func TestAFormThatCannotBeRebuiltLosesTheClearValuesOfAHashedColumn(t *testing.T) {
	t.Parallel()
	m, there, govern := governedLake(t, "CREATE TABLE t (id int PRIMARY KEY, region text, email text); INSERT INTO t VALUES (1, 'eu', 'SECRET')")
	govern("ALTER TABLE @t ADD ROW ACCESS POLICY @by_region ON (region)")
	m.Source.Exec("ALTER TABLE t DROP region")
	m.Flags = append(m.Flags, "--hash-columns", "t.email", "--hash-key-file", fixture.WriteFile(t, "key", "0123456789abcdef0123"))
	m.Once().MustFail(t, "would lose a policy")
	there.MustHold("SELECT id, email FROM public.t", "1 <NULL>")
	there.MustHold("SELECT email FROM public.t$dynamic")

	govern("ALTER TABLE @t DROP ALL ROW ACCESS POLICIES")
	m.Once().MustSucceed(t)
	for _, form := range []string{"t", "t$live", "t$view", "t$dynamic"} {
		there.MustHold("SELECT LENGTH(email) FROM public."+form, "64")
	}
	if err := m.Lacks("SECRET"); err != nil {
		t.Error(err)
	}
}
