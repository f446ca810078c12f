package iceberg

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

// moves are key changes of rows whose large values are left out: in a chain, in a circle, and onto a key that was deleted.
var moves = []string{
	"UPDATE orders SET id = 40 WHERE id = 5; UPDATE orders SET id = 41, n = 1 WHERE id = 40; UPDATE orders SET id = 5 WHERE id = 6",
	"DELETE FROM orders WHERE id = 7; UPDATE orders SET id = 7 WHERE id = 41; UPDATE orders SET id = 6 WHERE id = 5; UPDATE orders SET n = 2",
}

func TestLakeHoldsEveryValue(t *testing.T) {
	setups.OnNone(t)
	create, insert := fixture.EveryType()
	const awkward = `"My-S"."a.b""c'd\ {c} %s"`
	source := rig.NewSource(t, append(fixture.Shop, create, insert(0), "CREATE TABLE bag AS TABLE t; ALTER TABLE bag REPLICA IDENTITY FULL; INSERT INTO bag TABLE t",
		`CREATE SCHEMA "My-S"; CREATE TABLE `+awkward+` ("select" float8 PRIMARY KEY, op text, "it's {table} \" text); INSERT INTO `+awkward+` VALUES (0, 'a', 'b')`)...)
	m := setups.IcebergFolder.Mirror(t, source)
	m.Sync()
	source.Exec(append(fixture.ShopChanges, moves...)...)
	source.Exec(insert(100), "UPDATE t SET id = id + 1000 WHERE id < 3", `UPDATE `+awkward+` SET "select" = '-0'`,
		"DELETE FROM bag WHERE ctid IN (SELECT min(ctid) FROM bag GROUP BY id); UPDATE bag SET c0 = NOT c0",
		`TRUNCATE "Line Items"; INSERT INTO "Line Items" VALUES (2, 'z', 0)`)
	m.Sync()
	m.MustHold(`SELECT _op, _key, qty FROM public.line_items_changes WHERE _key = '["a",1]' OR _key = '["c",1]' OR _op = 'T' ORDER BY _position`,
		"T <NULL> <NULL>", `R ["a",1] 1`, `D ["a",1] <NULL>`, `I ["c",1] 1`, `U ["c",1] 3`, "T <NULL> <NULL>")
	m.Verify().MustSucceed(t)
}

// Values repeat at first and then all differ, so that Parquet gives up each dictionary in the middle of a column.
func TestLakeHoldsValuesThatOutgrowADictionary(t *testing.T) {
	setups.OnNone(t)
	const rows, files = 14000, 10
	source := rig.NewSource(t, "CREATE TABLE t (id int PRIMARY KEY, n bigint, s text, b bytea, u uuid, small numeric(12,2), large numeric(30,4), f float8, at timestamptz)")
	m := setups.IcebergFolder.Mirror(t, source)
	for n := range files {
		source.Exec(fmt.Sprintf(`INSERT INTO t SELECT %d + i, v, md5(v::text), sha256(v::text::bytea), md5(v::text)::uuid, v / 100.0, v * -1e20 / 7, v / 7.0, to_timestamp(v)
			FROM generate_series(1, %d) i, LATERAL (SELECT CASE WHEN i %% 9 = 0 THEN NULL WHEN i < 3000 THEN i %% 5 ELSE %[1]d + i END v) x`, n*rows, rows))
		m.Once().MustSucceed(t)
	}
	folder, _, _ := strings.Cut(strings.TrimPrefix(m.Target, "iceberg+file://"), "?")
	if compacted, _ := filepath.Glob(folder + "/public/t_changes/data/0-*"); len(compacted) != 1 {
		t.Errorf("compacted: %v", compacted)
	}
	if err := m.CompareWhole(); err != nil {
		t.Error(err)
	}
}

func TestLakeFollowsSchemaChanges(t *testing.T) {
	setups.OnNone(t)
	for _, piled := range []bool{false, true} {
		t.Run(fmt.Sprint("piled-", piled), func(t *testing.T) {
			t.Parallel()
			source := rig.NewSource(t)
			m := fixture.ChangingSource(t, setups.IcebergFolder, source)
			m.Once().MustSucceed(t)
			for n := 0; fixture.TakeStep(source, n); n++ {
				if !piled {
					m.Once().MustSucceed(t)
				}
			}
			m.Once().MustSucceed(t)
			if err := m.CompareWhole(); err != nil {
				t.Error(err)
			}
			m.MustHold("SELECT COUNT(*) FROM plain_drop.t_changes WHERE _op = 'R'", "3")
		})
	}
}

func TestLakeUnderRandomMixes(t *testing.T) {
	setups.OnNone(t)
	for n := range uint64(*fixture.Mixes) {
		t.Run(fmt.Sprint("seed-", *fixture.FirstMix+n), func(t *testing.T) {
			t.Parallel()
			fixture.PlayMix(t, setups.IcebergFolder, *fixture.FirstMix+n)
		})
	}
}

// Each table has several chunks.
func TestLakeCopiesInChunksUnderWrites(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, `CREATE TABLE t (id int PRIMARY KEY, n int, pad char(500) DEFAULT '') WITH (fillfactor = 10);
		CREATE TABLE p (LIKE t INCLUDING ALL) PARTITION BY RANGE (id);
		CREATE TABLE few PARTITION OF p FOR VALUES FROM (0) TO (9); CREATE TABLE many PARTITION OF p DEFAULT WITH (fillfactor = 10);
		INSERT INTO t SELECT generate_series(1, 5000), 0; INSERT INTO p SELECT generate_series(1, 2500), 0`)
	m := setups.IcebergFolder.Mirror(t, source)
	stop := fixture.KeepWriting(t, source, "UPDATE t SET n = n + 1 WHERE id = 1 + %d * 37 %% 5000")
	process := m.Start()
	process.AwaitOutput("streaming")
	for range 2 {
		if report := m.Verify().MustSucceed(t).Stdout; report != "public.p: equal, rows: 2500\npublic.t: equal, rows: 5000\ntables: 2, rows fetched: 0\n" {
			t.Error(report)
		}
	}
	stop()
	m.AwaitEqual()
	process.Stop()
	m.MustHold("SELECT COUNT(*) FROM public.t_changes WHERE _op = 'R'", "5000")
}

func TestLakeShowsNoPartOfATransaction(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, "CREATE TABLE t (id int PRIMARY KEY, n numeric(5,0)); INSERT INTO t VALUES (1, 1)")
	m := setups.IcebergFolder.Mirror(t, source)
	m.Sync()
	source.Exec("INSERT INTO t VALUES (2, 2)", "INSERT INTO t VALUES (3, 3), (4, 'NaN')")
	m.Once().MustFail(t, "public.t is quarantined", "id=4")
	m.MustHold("SELECT id FROM public.t ORDER BY id", "1", "2")
	if said := rig.Run(t, "sql", "--target", m.Target, "FROM public.t").MustSucceed(t).Stderr; !strings.Contains(said, "it is quarantined") {
		t.Error(said)
	}
	source.Exec("DELETE FROM t WHERE id = 4")
	m.Sync()
}

func TestLakeKeepsANewColumnWhileItsTableAwaitsACopy(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, "CREATE TABLE t (id int PRIMARY KEY, n numeric(5,0))")
	m := setups.IcebergFolder.Mirror(t, source)
	m.Sync()
	source.Exec("INSERT INTO t VALUES (1)", "ALTER TABLE t ADD d int DEFAULT 7", "INSERT INTO t VALUES (2, 2, 8), (3, 'NaN', 0)")
	m.Once().MustFail(t, "quarantined") // which keeps the copy from coming
	source.Exec("DELETE FROM t WHERE id = 3")
	m.Sync()
	m.MustHold("SELECT id, d FROM public.t_changes WHERE _op = 'I' ORDER BY _position", "1 <NULL>", "2 8")
}

func TestLakeRefusals(t *testing.T) {
	setups.OnNone(t)
	source, m := fixture.MirrorOfOneTable(t, setups.IcebergFolder)
	m.Once("--name", "other").MustFail(t, "--name", "log=")
	root, _, _ := strings.Cut(strings.TrimPrefix(m.Target, "iceberg+file://"), "?")
	m.Once("--target", "iceberg+file://"+root+"?log=mistyped", "--name", "mistyped").MustFail(t, "check log=")
	copied := t.TempDir()
	if err := os.CopyFS(copied, os.DirFS(root)); err != nil {
		t.Fatal(err)
	}
	m.Once("--target", "iceberg+file://"+copied).MustFail(t, "is a copy of file://"+root)
	if err := os.RemoveAll(root + "/public/t_changes"); err != nil {
		t.Fatal(err)
	}
	source.Exec("INSERT INTO t VALUES (9)")
	m.Once().MustFail(t, "public.t_changes was dropped", "--recopy")
	m.Sync("--recopy")
	m.Sync("--recopy")
}

func TestLakeGivesANameToThePlainTable(t *testing.T) {
	setups.OnNone(t)
	m := setups.IcebergFolder.Mirror(t, rig.NewSource(t, `CREATE TABLE "Foo" (id int PRIMARY KEY); CREATE TABLE foo (LIKE "Foo" INCLUDING ALL);
		INSERT INTO "Foo" VALUES (1); INSERT INTO foo VALUES (2)`))
	if said := m.Once().MustSucceed(t).Stderr; !strings.Contains(said, "table=public.Foo changelog=public.foo_changes_2 current_state=public.Foo$2") {
		t.Error(said)
	}
	m.MustHold(`SELECT a.id, b.id, c.id FROM public.foo a, public.foo_changes b, public."Foo$2" c WHERE b._op = 'R'`, "2 2 1")
}

func TestLakeOfTopics(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, fixture.Shop...)
	connector := rig.NewCapture(t, source, setups.ThroughKafka.Broker(t), source.Name, fixture.ThreePartitions...).Tailrace().Start()
	connector.CatchUp()
	m := fixture.MirrorOfTopics(t, setups.IcebergFolder, source, connector.Broker)
	m.Sync()
	source.Exec(append(fixture.ShopChanges, "ALTER TABLE orders ADD added int; UPDATE orders SET added = id WHERE id % 2 = 0",
		`ALTER TABLE orders ADD flag bool NOT NULL DEFAULT true, ADD price numeric(6, 2) NOT NULL DEFAULT 1.5, ADD label text NOT NULL DEFAULT 'it''s',
			ADD due date NOT NULL DEFAULT '2020-02-29'; UPDATE orders SET flag = false WHERE id % 2 = 0`)...)
	connector.CatchUp()
	m.Sync()
	m.MustHold("SELECT _op, n FROM public.orders_changes WHERE id = 3 ORDER BY _position", "R 3", "U 103", "U 0", "D <NULL>")
}

func TestTheManualsQueryOfPendingOrders(t *testing.T) {
	setups.OnNone(t)
	manual, err := os.ReadFile("../../docs/guides/iceberg.md")
	if err != nil {
		t.Fatal(err)
	}
	query := regexp.MustCompile("(?s)stay pending.*?```sql\n(.*?)```").FindStringSubmatch(string(manual))[1]
	source := rig.NewSourceOn(t, rig.OwnServer(t, rig.SharedServer(t).Installation, "track_commit_timestamp=on"), "",
		"CREATE TABLE orders (id int PRIMARY KEY, status text, n int); INSERT INTO orders VALUES (1, 'pending')")
	m := setups.IcebergFolder.Mirror(t, source)
	m.Sync()
	committed := func(sql string, id int) string {
		source.Exec(sql)
		return "'" + source.Value(fmt.Sprint("SELECT pg_xact_commit_timestamp(xmin) FROM orders WHERE id = ", id)) + "'::timestamptz"
	}
	placed := committed("INSERT INTO orders VALUES (2, 'pending'), (3, 'pending'), (4, 'pending')", 2)
	source.Exec("UPDATE orders SET n = 1", "UPDATE orders SET status = 'cancelled' WHERE id = 3")
	shipped := committed("UPDATE orders SET status = 'shipped' WHERE id < 3", 2)
	source.Exec("UPDATE orders SET n = 2")
	m.Sync()
	m.MustHold("SELECT id, epoch_us(pending_for) FROM ("+query+")", "2 "+source.Value("SELECT (extract(epoch FROM "+shipped+" - "+placed+") * 1000000)::bigint"))
}
