package iceberg

import (
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

const tenants = `CREATE SCHEMA tenant_a; CREATE SCHEMA tenant_b;
	CREATE TABLE tenant_a.orders (id int PRIMARY KEY, total int, note text); INSERT INTO tenant_a.orders VALUES (1, 10, 'a');
	CREATE TABLE tenant_b.orders (id bigint PRIMARY KEY, total text); INSERT INTO tenant_b.orders VALUES (1, 'ten');
	CREATE TABLE users (id int PRIMARY KEY, name text); INSERT INTO users VALUES (1, 'ann')`

const tenantRules = "tenant_*.orders=app.orders,public.users=crm.people"

func TestALakeIsNamedByItsRules(t *testing.T) {
	setups.OnNone(t)
	m := setups.IcebergFolder.Mirror(t, rig.NewSource(t, tenants))
	m.Once("--rename", "public.users=crm.people").MustSucceed(t)
	m.MustHold("SELECT * FROM crm.people", "1 ann")
	m.MustHold("SELECT _op, name FROM crm.people_changes ORDER BY _position", "T <NULL>", "R ann")

	m.Do("alter", "--rename", "public.users=crm.users").MustFail(t, "cannot be renamed", "public.users=crm.people")
	m.Once("--rename", "public.users=crm.users").MustFail(t, "cannot be renamed")
	m.Flags = []string{"--rename", tenantRules}
	m.Once().MustSucceed(t)
	const orders = "SELECT split_part(_source, '.', 2), id, total, note FROM app.orders ORDER BY 1"
	m.MustHold(orders, "tenant_a 1 10 a", "tenant_b 1 ten <NULL>")

	m.Source.Exec("TRUNCATE tenant_a.orders; CREATE SCHEMA tenant_c; CREATE TABLE tenant_c.orders (id int PRIMARY KEY); INSERT INTO tenant_c.orders VALUES (1)")
	m.Once().MustSucceed(t)
	m.MustHold(orders, "tenant_b 1 ten <NULL>", "tenant_c 1 <NULL> <NULL>")
	m.Verify().MustSucceed(t)
}

func TestALakeRefusesNamesAndOptionsBeforeItMakesAnything(t *testing.T) {
	setups.OnNone(t)
	m := setups.IcebergFolder.Mirror(t, rig.NewSource(t, tenants))
	for _, rules := range []string{"public.users=tenant_a.Orders", "public.users=tenant_a.orders_changes", "tenant_*.orders=public.users"} {
		fixture.MustFind(t, fixture.Check(t, append(m.Addresses(), "--rename", rules)...), "problem names: collide => --rename")
		m.Once("--rename", rules).MustFail(t, "collide", "--rename")
	}
	if refused := m.Once("--soft-delete"); refused.Code == 0 || !strings.Contains(refused.Stderr, "where _op is 'D'") {
		t.Errorf("--soft-delete gives %+v", refused)
	}
	if files := m.FilesHolding("tailrace"); files != nil {
		t.Errorf("the refused runs have made %s", files)
	}

	m.Once("--tables", "users").MustSucceed(t)
	second := []string{"--source", m.SourceURL, "--target", m.Target + "2", "--name", "second", "--tables", "users"}
	fixture.MustFind(t, fixture.Check(t, second...), "problem names: already has a table public.users_changes => --rename")
	fixture.MustFind(t, fixture.Check(t, append(second, "--rename", "users=people")...), "ok names: no changelog")
}

func TestALakeStoresTheTypesOfItsRules(t *testing.T) {
	setups.OnNone(t)
	m := setups.IcebergFolder.Mirror(t, rig.NewSource(t, `CREATE TABLE jobs (id int PRIMARY KEY, took interval, cost numeric);
		INSERT INTO jobs VALUES (1, '1 hour 1.5 seconds', 999), (2, NULL, 1500.25)`))
	m.Sync()
	m.Flags = []string{"--column-types", "jobs.took=seconds,jobs.cost=numeric(12,2)"}
	m.Once().MustSucceed(t)
	m.Source.Exec("UPDATE jobs SET took = '-2 days' WHERE id = 2")
	m.Once().MustSucceed(t)
	m.MustHold("SELECT sum(took)::DOUBLE::VARCHAR, max(cost)::VARCHAR, any_value(typeof(cost)) FROM public.jobs",
		m.Source.Query("SELECT extract(epoch FROM sum(took))::float8 || ' ' || max(cost) FROM jobs")[0][0]+" DECIMAL(12,2)")
	m.Verify().MustSucceed(t)

	m.Source.Exec("INSERT INTO jobs VALUES (3, NULL, 0.001)")
	m.Once().MustFail(t, "quarantined", "cost")
	m.MustHold("SELECT count(*) FROM public.jobs", "2")
}
