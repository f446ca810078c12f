package mirror

import (
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

func TestTheStatusViewTellsIdleFromBroken(t *testing.T) {
	setups.OnEvery(t, func(t *testing.T, setup rig.Setup) {
		source := rig.NewSource(t, usersAndOrders, "CREATE TABLE prices (id int PRIMARY KEY, v numeric(6, 2)); INSERT INTO prices VALUES (1, 1)")
		m := setup.Mirror(t, source)
		if m.InSnowflake() {
			m.Target += "&status_interval=1s"
		}
		status := fixture.StatusSince(m)
		m.Sync()
		m.MustHold(status, "public.orders following merged fresh", "public.prices following merged fresh", "public.users following merged fresh")

		source.Exec("UPDATE prices SET v = 'NaN'")
		process := m.Start()
		m.AwaitRows("SELECT source_table FROM "+m.Own("status")+" WHERE status = 'quarantined'", "public.prices")
		status = fixture.StatusSince(m)
		m.AwaitRows(status, "public.orders following quiet fresh", "public.prices quarantined quiet stale", "public.users following quiet fresh")
		source.Exec("UPDATE orders SET total = 11")
		m.AwaitRows(status, "public.orders following merged fresh", "public.prices quarantined quiet stale", "public.users following quiet fresh")

		process.Stop()
		m.MustHold(fixture.StatusSince(m), "public.orders following quiet stale", "public.prices quarantined quiet stale", "public.users following quiet stale")
	})
}

func TestSchemaChangesAreLoggedAndListed(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, setup rig.Setup) {
		source := rig.NewSource(t, usersAndOrders, "CREATE TABLE old (id int PRIMARY KEY); CREATE TABLE a (id int PRIMARY KEY, gone date)")
		m := setup.Mirror(t, source)
		m.Sync()
		source.Exec(`ALTER TABLE users RENAME name TO "it's"; ALTER TABLE users ADD born date; ALTER TABLE a DROP gone; ALTER TABLE a RENAME TO b;
			ALTER TABLE orders ALTER total TYPE boolean USING total > 0; DROP TABLE old; CREATE TABLE new (id int PRIMARY KEY)`)
		log := m.Once().MustSucceed(t).Stderr
		if strings.Count(log, "the schema has changed") != 7 || !strings.Contains(log, "born") {
			t.Errorf("the log lacks a change:\n%s", log)
		}
		m.Once().MustSucceed(t)
		m.MustHold(`SELECT source_table, change_type, LOWER(column_name), REPLACE(REPLACE(LOWER(old_value), 'bigint', 'int'), 'integer', 'int'), LOWER(new_value)
			FROM `+m.Own("schema_changes")+" WHERE changed_at IS NOT NULL ORDER BY 1, 2",
			"public.b drop column gone date <NULL>",
			"public.b rename table <NULL> public.a public.b",
			"public.new add table <NULL> <NULL> <NULL>",
			"public.old drop table <NULL> <NULL> <NULL>",
			"public.orders change type total int boolean",
			"public.users add column born <NULL> date",
			"public.users rename column it's name it's")
	})
}
