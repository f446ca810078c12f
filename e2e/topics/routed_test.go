package topics

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

// routed runs a connector that sends every table whose name starts with ev to one topic, of one partition.
func routed(t *testing.T, source *rig.Source, router string) (*rig.Tailrace, *rig.Mirror) {
	return routedTo(t, source, router, source.Name+".all.ev")
}

func routedTo(t *testing.T, source *rig.Source, router, topic string) (*rig.Tailrace, *rig.Mirror) {
	const pattern = `.*\.ev.*`
	properties := []string{
		"skipped.operations=none", "transforms=route", "transforms.route.type=" + router,
		"transforms.route.topic.regex=" + pattern, "transforms.route.topic.replacement=" + topic,
	}
	if router == "RegexRouter" {
		properties = append(properties[:3], "transforms.route.regex="+pattern, "transforms.route.replacement="+topic)
	}
	connector := rig.NewCapture(t, source, setups.ThroughKafka.Broker(t), source.Name, append(properties, fixture.InOrder...)...).Tailrace().Start()
	return connector, fixture.MirrorOfTopics(t, setups.Direct, source, connector.Broker)
}

// mustHoldUnion catches up, and compares a mirror's table with some of the source's.
func mustHoldUnion(t *testing.T, connector *rig.Tailrace, m *rig.Mirror, table string, from ...string) {
	t.Helper()
	connector.CatchUp()
	m.Once().MustSucceed(t)
	union := "TABLE " + from[0]
	for _, other := range from[1:] {
		union += " UNION ALL TABLE " + other
	}
	var want []string
	for _, row := range m.Source.Query("SELECT id || ' ' || v FROM (" + union + ") u ORDER BY id, v") {
		want = append(want, row[0])
	}
	m.MustHold("SELECT id, v FROM "+table+" ORDER BY id, v", want...)
}

const twoEventTables = `CREATE TABLE ev_1 (id int PRIMARY KEY, v text); CREATE TABLE ev_2 (LIKE ev_1 INCLUDING ALL);
	INSERT INTO ev_1 VALUES (1, 'a'), (2, 'b'); INSERT INTO ev_2 VALUES (3, 'c'), (4, 'd')`

func TestTruncateOfARoutedTableKeepsTheOthersRows(t *testing.T) {
	t.Parallel()
	for _, router := range []string{"ByLogicalTableRouter", "RegexRouter"} {
		t.Run(router, func(t *testing.T) {
			t.Parallel()
			source := rig.NewSource(t, twoEventTables)
			connector, m := routed(t, source, router)
			mustHoldUnion(t, connector, m, "public.ev", "ev_1", "ev_2")
			source.Exec("DELETE FROM ev_1 WHERE id = 2; INSERT INTO ev_2 VALUES (2, 'moved'); INSERT INTO ev_1 VALUES (5, 'e')",
				"TRUNCATE ev_1; INSERT INTO ev_1 VALUES (5, 'again'), (6, 'f')")
			mustHoldUnion(t, connector, m, "public.ev", "ev_1", "ev_2")
			source.Exec("TRUNCATE ev_2, ev_1; INSERT INTO ev_2 VALUES (7, 'g')")
			mustHoldUnion(t, connector, m, "public.ev", "ev_1", "ev_2")
		})
	}
}

func TestTruncateOfARoutedTableStopsOnceItsRecordsHaveExpired(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, twoEventTables)
	connector, m := routed(t, source, "ByLogicalTableRouter")
	mustHoldUnion(t, connector, m, "public.ev", "ev_1", "ev_2")
	rig.ExistingTopic(t, connector.Broker, source.Name+".all.ev").Expire(0, 1)
	source.Exec("TRUNCATE ev_1")
	connector.CatchUp()
	m.Once().MustFail(t, "TRUNCATE of "+source.Name+".public.ev_1", "expired", "--recopy")
	m.MustHold("SELECT count(*) FROM public.ev", "4")
}

const twoTenants = `CREATE SCHEMA a; CREATE SCHEMA b; CREATE TABLE a.ev (id int PRIMARY KEY, v text); CREATE TABLE b.ev (LIKE a.ev INCLUDING ALL);
	INSERT INTO a.ev VALUES (1, 'a'), (2, 'a'); INSERT INTO b.ev VALUES (1, 'b'), (2, 'b')`

func TestRoutedRowsLandInTheirOwnSchemas(t *testing.T) {
	t.Parallel()
	for _, router := range []string{"ByLogicalTableRouter", "RegexRouter"} {
		t.Run(router, func(t *testing.T) {
			t.Parallel()
			source := rig.NewSource(t, twoTenants)
			connector, m := routed(t, source, router)
			m.Sync()
			source.Exec("DELETE FROM b.ev WHERE id = 1; UPDATE a.ev SET v = 'new' WHERE id = 2")
			connector.CatchUp()
			m.Sync()
			source.Exec("TRUNCATE a.ev; INSERT INTO a.ev VALUES (3, 'a')")
			connector.CatchUp()
			m.Sync()
			m.Sync("--recopy")
		})
	}
}

// Compaction leaves a tombstone without its delete, and only the delete names its table.
func TestLoneTombstoneOnARoutedTopicDeletesOnlyItsOwnRow(t *testing.T) {
	t.Parallel()
	for router, left := range map[string]string{"ByLogicalTableRouter": "3", "RegexRouter": "4"} {
		t.Run(router, func(t *testing.T) {
			t.Parallel()
			connector, m := routed(t, rig.NewSource(t, twoTenants), router)
			first := connector.Records(".all.ev")[0]
			if err := rig.KafkaClient(t, connector.Broker).ProduceSync(t.Context(), &kgo.Record{Topic: first.Topic, Key: first.Key}).FirstErr(); err != nil {
				t.Fatal(err)
			}
			if result := m.Once(); router == "RegexRouter" {
				mustSay(t, result, 1, "a.ev is quarantined", "b.ev is quarantined", "several schemas", "ByLogicalTableRouter")
			} else {
				result.MustSucceed(t)
			}
			m.MustHold("SELECT count(*) FROM (SELECT id FROM a.ev UNION ALL SELECT id FROM b.ev)", left)
		})
	}
}

func TestRoutedMirrorOfTheFirstReleaseKeepsItsTable(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, twoTenants)
	connector, m := routed(t, source, "ByLogicalTableRouter")
	rig.WithFirstRelease(t, func() { mustHoldUnion(t, connector, m, "a.ev", "a.ev", "b.ev") })
	source.Exec("INSERT INTO b.ev VALUES (3, 'b'); DELETE FROM b.ev WHERE id = 1", "TRUNCATE a.ev")
	mustHoldUnion(t, connector, m, "a.ev", "a.ev", "b.ev")
	m.Sync("--recopy")
}

func TestTruncateAfterTheFirstReleaseWithExpiredRecords(t *testing.T) {
	t.Parallel()
	const events = "CREATE TABLE events (id int PRIMARY KEY, v text); INSERT INTO events VALUES (1, 'a'), (2, 'b'), (3, 'c');"
	for name, c := range map[string]struct {
		tables, truncated, mirrored string
		expired                     int64
		stopsWith                   string
	}{
		"one table":                     {events, "events", "log", 1, ""},
		"a retained record of another":  {events + "CREATE TABLE evils (LIKE events INCLUDING ALL); INSERT INTO evils VALUES (4, 'd')", "events", "log", 1, "4"},
		"a shard whose sibling expired": {twoEventTables, "ev_2", "ev", 2, "4"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source := rig.NewSource(t, c.tables)
			topic := source.Name + ".all." + c.mirrored
			connector, m := routedTo(t, source, "RegexRouter", topic)
			connector.CatchUp()
			rig.WithFirstRelease(t, func() { m.Once().MustSucceed(t) })
			rig.ExistingTopic(t, connector.Broker, topic).Expire(0, c.expired)
			source.Exec("TRUNCATE " + c.truncated + "; INSERT INTO " + c.truncated + " VALUES (5, 'e')")
			if c.stopsWith == "" {
				mustHoldUnion(t, connector, m, "public."+c.mirrored, c.truncated)
				return
			}
			connector.CatchUp()
			m.Once().MustFail(t, "expired", "--recopy")
			m.MustHold("SELECT count(*) FROM public."+c.mirrored, c.stopsWith)
		})
	}
}
