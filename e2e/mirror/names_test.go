package mirror

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

// onEachWarehouse runs a scenario on DuckDB or, under other build tags, on Snowflake. Neither has Kafka.
func onEachWarehouse(t *testing.T, scenario func(*testing.T, rig.Setup)) {
	direct := slices.IndexFunc(setups.All, func(s rig.Setup) bool { return s.Broker == nil })
	setups.On(t, setups.All[direct:direct+1], scenario)
}

// mustHaveObjects compares the tables and views outside the mirrors' own schemas, leaving out $live and $changes.
func mustHaveObjects(m *rig.Mirror, want ...string) {
	m.MustHold(`SELECT DISTINCT LOWER(table_schema || '.' || table_name) AS name FROM information_schema.tables WHERE table_catalog = CURRENT_DATABASE()
		AND LEFT(table_schema, 1) <> '_' AND LOWER(table_schema) <> 'information_schema'
		AND LOWER(table_name) NOT LIKE '%_live' AND LOWER(table_name) NOT LIKE '%_changes' ORDER BY 1`, want...)
}

const usersAndOrders = `
	CREATE TABLE users (id int PRIMARY KEY, name text); INSERT INTO users VALUES (1, 'ada');
	CREATE TABLE orders (id int PRIMARY KEY, total int); INSERT INTO orders VALUES (1, 10)`

func TestRulesRenameTablesInPlace(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, setup rig.Setup) {
		source := rig.NewSource(t, usersAndOrders)
		m := setup.Mirror(t, source)
		m.Sync()
		mustFollow := func(users, orders string) {
			t.Helper()
			source.Exec("INSERT INTO users SELECT max(id) + 1, 'bob' FROM users; UPDATE orders SET total = total + 1")
			m.Once().MustSucceed(t)
			mustHaveObjects(m, slices.Sorted(slices.Values([]string{users, orders}))...)
			m.MustHold("SELECT * FROM "+users+"$live ORDER BY id", fixture.SourceRows(t, source, "TABLE users ORDER BY id")...)
			m.MustHold("SELECT * FROM "+orders, fixture.SourceRows(t, source, "TABLE orders")...)
			m.MustHold("SELECT name FROM "+users+"$changes WHERE _change_type = 'S'", "ada") // There has been no other snapshot.
		}
		m.Must("alter --rename public.*=shop.*,public.users=crm.people")
		mustFollow("crm.people", "shop.orders")
		m.Verify().MustSucceed(t)
		m.Must("alter --rename public.users=shop.orders,public.orders=crm.people")
		mustFollow("shop.orders", "crm.people")
		m.Must("alter --reset rename")
		mustFollow("public.users", "public.orders")
	})
}

func TestTwoDatabasesShareATarget(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, setup rig.Setup) {
		const migrations = "CREATE TABLE schema_migrations (version text PRIMARY KEY); INSERT INTO schema_migrations VALUES (current_database())"
		first := setup.Mirror(t, rig.NewSource(t, migrations))
		first.Sync()
		second := fixture.Beside(first, rig.NewSource(t, migrations))
		fixture.MustFind(t, fixture.Check(t, second.Addresses()...), "problem : already has a table public.schema_migrations => --rename")
		second.Once().MustFail(t, "already has a table public.schema_migrations")
		second.Once("--adopt-tables", "schema_migrations").MustFail(t, "mirror "+first.Source.Name+" did")
		if list := rig.Run(t, "mirror", "list", "--target", first.Target).MustSucceed(t).Stdout; strings.Contains(list, second.Source.Name) {
			t.Errorf("the refused mirror is listed:\n%s", list)
		}

		second.Once("--rename", "public.*=billing.*").MustSucceed(t)
		first.Sync()
		second.MustHold("SELECT * FROM billing.schema_migrations", second.Source.Name)
		second.Verify().MustSucceed(t)
		second.Do("alter", "--rename", "public.*=Public.*").MustFail(t, "already has a table Public.schema_migrations")
		first.Must("drop --delete-data")
		mustHaveObjects(second, "billing.schema_migrations")
	})
}

func TestNamesThatCollideAreRefusedBeforeAnythingIsMade(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, usersAndOrders)
	m := setups.Direct.Mirror(t, source)
	for rules, problem := range map[string]string{
		"public.users=a.t,public.orders=A.T": "collide in the name",
		"public.users=public.orders":         "collide in the name",
		"public.users=public.orders$live":    "collide in the name",
		"u*=orders":                          "collide in the name",
		"p*.users=a.t,p*.orders=a.t":         "would both have the _source",
		"public.users=_tailrace_other.t":     "is reserved",
	} {
		fixture.MustFind(t, fixture.Check(t, append(m.Addresses(), "--rename", rules)...), "problem duckdb: "+problem)
		m.Once("--rename", rules).MustFail(t, problem)
	}
	m.Do("create", "--rename", "public.users=public.orders").MustFail(t, "public.users and public.orders collide")
	if _, err := os.Stat(strings.TrimPrefix(m.Target, "duckdb://")); err == nil || source.Slots() != nil {
		t.Error("a refusal has left the target's file, or a slot")
	}
}

func TestALateCollisionStopsNoOtherTable(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, usersAndOrders)
	m := setups.Direct.Mirror(t, source)
	m.Flags = []string{"--rename", "public.users=public.people"}
	m.Once().MustSucceed(t)
	source.Exec("CREATE TABLE people (id int PRIMARY KEY); INSERT INTO people VALUES (7)")
	fixture.MustFind(t, fixture.Check(t, append(m.Addresses(), m.Flags...)...), "warning duckdb: collide in the name public.people")
	if log := m.Once().MustSucceed(t).Stderr; !strings.Contains(log, "a table's name is taken") {
		t.Errorf("no warning in:\n%s", log)
	}
	m.MustHold("FROM public.people", fixture.SourceRows(t, source, "TABLE users")...)
	m.MustHold("FROM public.people$"+source.Value("SELECT 'people'::regclass::oid"), "7")
}
