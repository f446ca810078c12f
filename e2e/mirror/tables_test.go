package mirror

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

// large is stored out of line in a column whose storage is EXTERNAL.
const large = "repeat(md5(random()::text), 300)"

const toastTable = `CREATE TABLE t (id int PRIMARY KEY, n int, a text, b bytea);
	ALTER TABLE t ALTER a SET STORAGE EXTERNAL, ALTER b SET STORAGE EXTERNAL`

func TestUnchangedLargeValuesSurvive(t *testing.T) {
	setups.OnEvery(t, func(t *testing.T, setup rig.Setup) {
		insert := func(id int) string { return fmt.Sprintf("INSERT INTO t VALUES (%d, 0, %s, %[2]s::bytea)", id, large) }
		source := rig.NewSource(t, toastTable, insert(1), insert(2), insert(3), insert(4))
		m := setup.Mirror(t, source)
		m.Sync()
		source.Exec(strings.Join([]string{
			"UPDATE t SET n = 1 WHERE id = 1",
			// A chain of keys, in which no update carries b.
			"UPDATE t SET id = 20 WHERE id = 2", "UPDATE t SET a = " + large + " WHERE id = 20", "UPDATE t SET id = 21 WHERE id = 20",
			// Two rows trade keys.
			"UPDATE t SET id = 0 WHERE id = 3", "UPDATE t SET id = 3 WHERE id = 4", "UPDATE t SET id = 4 WHERE id = 0",
			// A new row takes a key that another has left.
			insert(2), "UPDATE t SET n = 2 WHERE id = 2",
		}, ";"))
		m.Sync()
	})
}

// DuckDB merges a large transaction in slices, and these changes span several.
func TestLargeTransaction(t *testing.T) {
	t.Parallel()
	const rows = "SELECT i, 0, repeat(md5(i::text), 100), int4send(i) FROM generate_series(1, 6000) i"
	source := rig.NewSource(t, toastTable, "INSERT INTO t "+rows,
		"CREATE TABLE bag (LIKE t); ALTER TABLE bag REPLICA IDENTITY FULL; INSERT INTO bag VALUES (0)")
	m := setups.ThroughKafka.Mirror(t, source)
	m.Sync()
	source.Exec(`UPDATE t SET id = -id; UPDATE t SET n = 1; DELETE FROM t WHERE id % 7 = 0; UPDATE t SET id = 10000 - id;
		INSERT INTO bag VALUES (0); TRUNCATE bag; INSERT INTO bag ` + rows + `; UPDATE bag SET id = id / 2, a = 'same', b = NULL; DELETE FROM bag WHERE id < 9`)
	m.Sync()
}

func TestKindsOfTable(t *testing.T) {
	setups.OnEvery(t, func(t *testing.T, setup rig.Setup) { kindsOfTable(t, setup, rig.NewSource(t)) })
}

func kindsOfTable(t *testing.T, setup rig.Setup, source *rig.Source) {
	source.Exec(`
		CREATE SCHEMA other;
		CREATE TABLE other.composite (v text, b int, a text, PRIMARY KEY (a, b) INCLUDE (v));
		CREATE TABLE key_only (id int PRIMARY KEY);
		CREATE TABLE by_index (code text NOT NULL, id int PRIMARY KEY, v text);
		CREATE UNIQUE INDEX code ON by_index (code); ALTER TABLE by_index REPLICA IDENTITY USING INDEX code;
		CREATE TABLE deferred (id int PRIMARY KEY DEFERRABLE, v text); ALTER TABLE deferred REPLICA IDENTITY FULL;
		CREATE TABLE computed (gone int, id int PRIMARY KEY, twice int GENERATED ALWAYS AS (id * 2) STORED, v text);
		ALTER TABLE computed DROP gone;
		CREATE TABLE parted (id int PRIMARY KEY, v text) PARTITION BY RANGE (id);
		CREATE TABLE parted_low (v text, id int NOT NULL); ALTER TABLE parted ATTACH PARTITION parted_low FOR VALUES FROM (0) TO (10);
		CREATE TABLE emptied (id int PRIMARY KEY);
		CREATE TABLE never_used (id int PRIMARY KEY);
		CREATE VIEW not_a_table AS SELECT 1;

		INSERT INTO other.composite VALUES ('x', 1, 'a'), ('y', 2, 'a');
		INSERT INTO key_only VALUES (1), (2);
		INSERT INTO by_index VALUES ('a', 1, 'x'), ('b', 2, 'y');
		INSERT INTO deferred VALUES (1, 'x'), (2, 'y');
		INSERT INTO computed (id, v) VALUES (1, 'x');
		INSERT INTO parted VALUES (1, 'x'), (2, 'y');
		INSERT INTO emptied VALUES (1)`)
	m := setup.Mirror(t, source)
	m.Sync()

	process := m.Start()
	source.Exec(
		"UPDATE other.composite SET b = 3 WHERE b = 1; DELETE FROM other.composite WHERE b = 2",
		"UPDATE key_only SET id = id WHERE id = 1; UPDATE key_only SET id = 3 WHERE id = 2",
		"UPDATE by_index SET id = 9 WHERE code = 'a'; UPDATE by_index SET code = 'c' WHERE code = 'b'",
		"UPDATE deferred SET id = 3 - id",
		"INSERT INTO computed (id, v) VALUES (2, 'y'); UPDATE computed SET id = 5 WHERE id = 1",
		"CREATE TABLE parted_high PARTITION OF parted FOR VALUES FROM (10) TO (20)", "UPDATE parted SET id = 11 WHERE id = 1",
		"INSERT INTO emptied VALUES (2); TRUNCATE emptied; INSERT INTO emptied VALUES (3)",
		"BEGIN; INSERT INTO key_only VALUES (7); SAVEPOINT s; INSERT INTO key_only VALUES (8); ROLLBACK TO s; COMMIT",
	)
	m.AwaitEqual()
	process.Stop()
}

// TestRandomChanges works on few keys, so that they collide, chain and return.
func TestRandomChanges(t *testing.T) {
	setups.OnEvery(t, func(t *testing.T, setup rig.Setup) {
		seed := rand.Uint64()
		t.Log("seed", seed)
		random := rand.New(rand.NewPCG(seed, 0))
		source := rig.NewSource(t, toastTable,
			"CREATE TABLE whole (LIKE t INCLUDING ALL); ALTER TABLE whole REPLICA IDENTITY FULL",
			"CREATE TABLE bag (LIKE t INCLUDING STORAGE); ALTER TABLE bag REPLICA IDENTITY FULL")
		change := func() string {
			table, id, other := []string{"t", "t", "whole", "bag"}[random.IntN(4)], random.IntN(8), random.IntN(8)
			value := []string{large, "repeat('same', 3000)", "'small'", "NULL"}[random.IntN(4)]
			one := fmt.Sprintf("ctid = (SELECT min(ctid) FROM %s WHERE id = %d)", table, id)
			switch n := random.IntN(200); {
			case n == 0:
				return "TRUNCATE " + table
			case n < 50:
				return fmt.Sprintf("INSERT INTO %s VALUES (%d, 0, %s, %[3]s::bytea) ON CONFLICT DO NOTHING", table, id, value)
			case n < 70:
				return fmt.Sprintf("DELETE FROM %s WHERE %s", table, one)
			case n < 90:
				return fmt.Sprintf("UPDATE %s SET a = %s WHERE %s", table, value, one)
			case n < 130:
				return fmt.Sprintf("UPDATE %s SET n = (n + 1) %% 2 WHERE %s", table, one)
			default:
				return fmt.Sprintf("UPDATE %s SET id = %d WHERE %s AND NOT EXISTS (SELECT FROM %[1]s WHERE id = %[2]d)", table, other, one)
			}
		}
		m := setup.Mirror(t, source)
		process := m.Start()
		for range 8 {
			for range 30 {
				transaction := make([]string, 1+random.IntN(10))
				for i := range transaction {
					transaction[i] = change()
				}
				source.Exec(strings.Join(transaction, ";"))
			}
			m.AwaitEqual()
		}
		process.Stop()
	})
}
