package mirror

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

// newTenant creates a schema whose orders have the same keys as those of every other tenant.
func newTenant(name string) string {
	return fmt.Sprintf(`CREATE SCHEMA %s; CREATE TABLE %[1]s.orders (id int PRIMARY KEY, code int, total numeric(6, 1));
		INSERT INTO %[1]s.orders VALUES (1, ascii(right('%[1]s', 1)), 1.5), (2, 0, 2.5);`, name)
}

func TestShardsShareOneName(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, setup rig.Setup) {
		source := rig.NewSource(t, newTenant("tenant_a"), newTenant("tenant_b"))
		m := setup.Mirror(t, source)
		m.Flags = []string{"--rename", "tenant_*.orders=app.orders"}
		// mustUnite takes, for each tenant, its schema and then the values that the view has for it.
		mustUnite := func(tenants ...string) {
			t.Helper()
			m.Once().MustSucceed(t)
			var want []string
			for _, tenant := range tenants {
				schema, values, _ := strings.Cut(tenant, " ")
				want = append(want, fixture.SourceRows(t, source, fmt.Sprintf("SELECT '%s.%s', %s FROM %[2]s.orders ORDER BY id", source.Name, schema, values))...)
			}
			m.MustHold("SELECT * FROM app.orders ORDER BY _source, id", want...)
			m.MustHold("SELECT * FROM app.orders$live ORDER BY _source, id", want...)
		}
		mustUnite("tenant_a *", "tenant_b *")
		mustHaveObjects(m, "app.orders")

		source.Exec(newTenant("tenant_c"), "TRUNCATE tenant_a.orders; INSERT INTO tenant_a.orders VALUES (9, 9, 9.5); DELETE FROM tenant_b.orders WHERE id = 2")
		mustUnite("tenant_a *", "tenant_b *", "tenant_c *")
		m.MustHold("SELECT _source, id FROM app.orders$changes WHERE _change_type = 'D'", source.Name+".tenant_b 2")

		source.Exec(`ALTER TABLE tenant_a.orders ADD _source text DEFAULT 'web', ALTER total TYPE numeric(6, 3); UPDATE tenant_a.orders SET total = 1.125;
			ALTER TABLE tenant_b.orders ALTER code TYPE text USING 'n' || code, ALTER id TYPE bigint; UPDATE tenant_b.orders SET id = 5000000000;
			DROP SCHEMA tenant_c CASCADE`)
		mustUnite("tenant_a *", "tenant_b id, code, total::numeric(8, 3), NULL")
		m.Verify().MustSucceed(t)

		m.Flags = []string{"--rename", "tenant_a.orders=app.orders"}
		m.Once().MustSucceed(t)
		mustHaveObjects(m, "app.orders", "tenant_b.orders")
		m.MustHold("SELECT * FROM app.orders$live", fixture.SourceRows(t, source, "TABLE tenant_a.orders")...)
	})
}

func TestShardsOfSeveralMirrorsShareOneName(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, setup rig.Setup) {
		first := setup.Mirror(t, rig.NewSource(t, usersAndOrders))
		first.Once().MustSucceed(t)
		first.Must("alter --rename public*.*=public.*") // The views take the names that the tables have had.
		second := fixture.Beside(first, rig.NewSource(t, usersAndOrders, "UPDATE orders SET total = 20"), "--rename", "public*.*=public.*")
		mustUnite := func(mirrors ...*rig.Mirror) {
			t.Helper()
			var want []string
			for _, m := range mirrors {
				m.Once().MustSucceed(t)
				want = append(want, fixture.SourceRows(t, m.Source, "SELECT current_database() || '.public', * FROM orders")...)
			}
			slices.Sort(want)
			first.MustHold("SELECT * FROM public.orders ORDER BY _source", want...)
			first.MustHold("SELECT * FROM public.orders$live ORDER BY _source", want...)
		}
		mustUnite(first, second)
		first.Tamper("DROP VIEW " + strings.TrimPrefix(snowflakeDatabase(first)+".public.orders", "."))
		mustUnite(second, first)

		first.Must("drop --delete-data")
		second.MustHold("SELECT _source, total FROM public.orders", second.Source.Name+".public 20")
		second.Must("drop --delete-data")
		second.MustHold("SELECT table_name FROM information_schema.tables WHERE table_catalog = CURRENT_DATABASE() AND LOWER(table_schema) = 'public'")
	})
}

// snowflakeDatabase returns the name of the mirror's database in Snowflake, or "" in DuckDB.
func snowflakeDatabase(m *rig.Mirror) string {
	if m.InSnowflake() {
		return m.Database()
	}
	return ""
}

func TestADroppedShardStaysInTheHistory(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, setup rig.Setup) {
		source := rig.NewSource(t, newTenant("tenant_a"), newTenant("tenant_b"))
		m := setup.Mirror(t, source)
		m.Flags = []string{"--rename", "tenant_*.*=app.*", "--history", "orders", "--soft-delete", "--changes-retention", "0"}
		m.Once().MustSucceed(t)
		source.Exec("DELETE FROM tenant_a.orders WHERE id = 2; DROP SCHEMA tenant_b CASCADE")
		m.Once().MustSucceed(t)
		a, b := source.Name+".tenant_a ", source.Name+".tenant_b "
		m.MustHold("SELECT _source, id FROM app.orders WHERE _deleted", a+"2")
		m.MustHold("SELECT _source, id FROM app.orders$history ORDER BY 1, 2", a+"1", a+"2", b+"1", b+"2")
	})
}
