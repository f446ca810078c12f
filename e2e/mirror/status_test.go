package mirror

import (
	"strings"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

// statusSince returns a query that says of each table whether it has been merged, and is complete, since this moment.
func statusSince(m *rig.Mirror) string {
	now := "CAST('" + time.Now().UTC().Format("2006-01-02 15:04:05.000000") + "+00:00' AS TIMESTAMPTZ)"
	return "SELECT source_table, status, CASE WHEN last_merge > " + now + " THEN 'merged' WHEN last_merge IS NOT NULL THEN 'quiet' END, " +
		"CASE WHEN complete_until > " + now + " THEN 'fresh' WHEN complete_until IS NOT NULL THEN 'stale' END FROM " + m.Own("status") + " ORDER BY 1"
}

func TestTheStatusViewTellsIdleFromBroken(t *testing.T) {
	setups.OnEvery(t, func(t *testing.T, setup rig.Setup) {
		source := rig.NewSource(t, usersAndOrders, "CREATE TABLE prices (id int PRIMARY KEY, v numeric(6, 2)); INSERT INTO prices VALUES (1, 1)")
		m := setup.Mirror(t, source)
		if m.InSnowflake() {
			m.Target += "&status_interval=1s"
		}
		status := statusSince(m)
		m.Sync()
		m.MustHold(status, "public.orders following merged fresh", "public.prices following merged fresh", "public.users following merged fresh")

		source.Exec("UPDATE prices SET v = 'NaN'")
		process := m.Start()
		m.AwaitRows("SELECT source_table FROM "+m.Own("status")+" WHERE status = 'quarantined'", "public.prices")
		status = statusSince(m)
		m.AwaitRows(status, "public.orders following quiet fresh", "public.prices quarantined quiet stale", "public.users following quiet fresh")
		source.Exec("UPDATE orders SET total = 11")
		m.AwaitRows(status, "public.orders following merged fresh", "public.prices quarantined quiet stale", "public.users following quiet fresh")

		process.Stop()
		m.MustHold(statusSince(m), "public.orders following quiet stale", "public.prices quarantined quiet stale", "public.users following quiet stale")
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
