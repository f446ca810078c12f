//go:build interop

package mysql

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tailrace-cdc/tailrace/e2e/internal/peer"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
	"github.com/tailrace-cdc/tailrace/source/mysql/value"
)

// numbers returns a derived table whose column i counts from 0 to n - 1, for an n of up to 10,000.
func numbers(n int) string {
	const digits = "(SELECT 0 d UNION SELECT 1 UNION SELECT 2 UNION SELECT 3 UNION SELECT 4 UNION SELECT 5 UNION SELECT 6 UNION SELECT 7 UNION SELECT 8 UNION SELECT 9)"
	return fmt.Sprintf("(SELECT 1000 * a.d + 100 * b.d + 10 * c.d + e.d i FROM %s a, %[1]s b, %[1]s c, %[1]s e HAVING i < %d) numbers", digits, n)
}

func snapshotOf(t *testing.T, server *binlog.Server, db *rig.MySQL) (snap *binlog.Snapshot) {
	t.Helper()
	rig.Eventually(t, func() (err error) {
		snap, err = server.Snapshot(t.Context(), func(name ddl.Name) bool { return name.Database == db.Name }, 3)
		return err
	})
	return snap
}

// parallelSnapshotOf waits for a snapshot that has all its connections, which a busy server may deny.
func parallelSnapshotOf(t *testing.T, server *binlog.Server, db *rig.MySQL) (snap *binlog.Snapshot) {
	t.Helper()
	rig.Eventually(t, func() error {
		if snap = snapshotOf(t, server, db); snap.Connections() == 3 {
			return nil
		}
		snap.Close()
		return errors.New("the snapshot has too few connections")
	})
	return snap
}

// scanOf returns a scan of all the columns of a table.
func scanOf(t *testing.T, server *binlog.Server, snap *binlog.Snapshot, name ddl.Name) *binlog.Scan {
	t.Helper()
	d, err := server.ReadDefinition(t.Context(), name)
	must(t, err)
	opts := value.Options{Charsets: server.Charsets, Debezium: true}
	for i := range d.Columns {
		opts.Columns = append(opts.Columns, i)
	}
	scan, err := snap.NewScan(t.Context(), name, "", value.NewReader(d.Table, opts))
	must(t, err)
	return scan
}

// firstColumn reads a scan, and calls each with the number of rows so far.
func firstColumn(t *testing.T, scan *binlog.Scan, each func(rows int)) (values []string, err error) {
	err = scan.Read(t.Context(), func(row envelope.Row, err error) error {
		values = append(values, string(row[0].Text))
		each(len(values))
		return err
	})
	return values, err
}

func TestEveryKindOfKeyIsReadInTheServersOrder(t *testing.T) {
	onBoth(t, func(t *testing.T, server *peer.MySQL) {
		const text = "CONCAT(ELT(1 + i % 11, '', 'a', 'A', 'ä', 'ß', 'ss', 'Z', '''', '\\\\', ' ', 'ch'), ELT(1 + i % 5, '', ' ', '\t', 'b', '\\0'), IF(i < 55, '', i))"
		type table struct {
			definition, values string
			ranged             bool
		}
		tables := []table{
			{"k BIGINT, PRIMARY KEY (k)", "(i - 1200) * (i - 1200) * (i - 1200) * 1000003", true},
			{"k BIGINT UNSIGNED ZEROFILL, PRIMARY KEY (k)", "IF(i % 2, 18446744073709551615 - i, i)", true},
			{"k DECIMAL(40, 10), PRIMARY KEY (k)", "(1 - i % 2 * 2) * (100000000000000000000000000 + i * 0.0000000001)", true},
			{"k VARCHAR(20) CHARSET utf8mb4, PRIMARY KEY (k)", text, true},
			{"k CHAR(20) CHARSET utf8mb4, PRIMARY KEY (k)", text, true},
			{"k VARCHAR(20) COLLATE latin1_german2_ci, PRIMARY KEY (k)", text, true},
			{"k CHAR(20) COLLATE utf8mb4_czech_ci, PRIMARY KEY (k)", text, true},
			{"k VARCHAR(20) COLLATE utf16_bin, PRIMARY KEY (k)", text, true},
			{"k BINARY(4), PRIMARY KEY (k)", "UNHEX(LEFT(MD5(i), 2 + i % 4 * 2))", true},
			{"k VARBINARY(20), PRIMARY KEY (k)", text, true},
			{"k DATE, j INT, PRIMARY KEY (k, j)", "ELT(1 + i % 5, '0000-00-00', '2020-00-00', '2020-02-30', '2020-03-01', '2020-02-29'), i", true},
			{"k TIMESTAMP(6), j INT, PRIMARY KEY (k, j)", "IF(i % 2, '0000-00-00', '2021-10-31 01:30:00' + INTERVAL i % 7 MICROSECOND), i", true},
			{"a TINYINT, b VARCHAR(5), c DATETIME(3), PRIMARY KEY (b, a, c)", "i % 3 - 1, ELT(1 + i % 4, 'a', 'A', 'b', 'a '), '2020-01-01' + INTERVAL i * 1000 MICROSECOND", true},
			{"k ENUM('z', 'a'), j INT, PRIMARY KEY (k, j)", "1 + i % 2, i", false},
			{"k FLOAT, PRIMARY KEY (k)", "i / 7", false},
			{"k INT, PRIMARY KEY (k DESC)", "i", false},
			{"k VARCHAR(40), PRIMARY KEY (k(20))", "MD5(i)", false},
			{"k INT", "-i", false},
		}
		db := rig.NewMySQL(t, server, "SET sql_mode = 'ALLOW_INVALID_DATES'")
		if db.IsMariaDB() {
			tables = append(tables, table{"k UUID, PRIMARY KEY (k)", "INSERT(INSERT(MD5(i), 13, 1, 1 + i % 2 * 3), 17, 1, '8')", true},
				table{"k VARCHAR(20) COLLATE utf8mb4_unicode_nopad_ci, PRIMARY KEY (k)", text, true},
				table{"k CHAR(20) COLLATE utf8mb4_nopad_bin, PRIMARY KEY (k)", text, false})
		}
		for i, table := range tables {
			db.Exec(fmt.Sprintf("CREATE TABLE t%d (n INT, %s); INSERT IGNORE INTO t%[1]d SELECT i, %[3]s FROM %s", i, table.definition, table.values, numbers(2400)))
		}
		reader := open(t, db)
		snap := parallelSnapshotOf(t, reader, db)
		defer snap.Close()
		for i, table := range tables {
			name := ddl.Name{Database: db.Name, Table: fmt.Sprint("t", i)}
			want, scan := slices.Concat(db.Query("SELECT n FROM "+name.Table+" USE INDEX ()")...), scanOf(t, reader, snap, name)
			cursors := map[int]*binlog.Cursor{}
			got, err := firstColumn(t, scan, func(rows int) {
				if n, _ := strconv.Atoi(want[min(rows, len(want))-1]); n < 55 || rows == len(want) { // These have the odd values.
					cursors[rows] = new(binlog.Cursor)
					scan.Mark(cursors[rows])
				}
			})
			if err != nil || len(want) < 1100 || !slices.Equal(got, want) || cursors[len(want)].IsZero() == table.ranged {
				t.Errorf("with %s, the scan has %d of %d rows, or another order, and ends at %q: %v", table.definition, len(got), len(want), cursors[len(want)], err)
				continue
			}
			for rows, cursor := range cursors {
				if scan = scanOf(t, reader, snap, name); table.ranged && scan.Resume(cursor) {
					got, err = firstColumn(t, scan, func(int) {})
				}
				if table.ranged && (err != nil || !slices.Equal(got, want[rows:])) {
					t.Errorf("with %s, %d rows follow %q, want %d: %v", table.definition, len(got), cursor.Key, len(want)-rows, err)
				}
			}
		}
	})
}

// Money moves between the ranges, so connections that see different commits find another sum.
func TestASnapshotsConnectionsSeeOneState(t *testing.T) {
	onBoth(t, func(t *testing.T, server *peer.MySQL) {
		db := rig.NewMySQL(t, server, "CREATE TABLE t (balance INT, id INT PRIMARY KEY); INSERT INTO t SELECT 100, i FROM "+numbers(4000))
		db.Exec("GRANT LOCK TABLES ON *.* TO " + db.Name)
		defer keepWriting(t, db, func(i int) string {
			return fmt.Sprintf("UPDATE t SET balance = balance + IF(id < 1000, -1, 1) WHERE id IN (%d, %d)", i%1000, 1100+i*997%2900)
		})()
		reader := open(t, db)
		for range 20 {
			snap := parallelSnapshotOf(t, reader, db)
			balances, err := firstColumn(t, scanOf(t, reader, snap, ddl.Name{Database: db.Name, Table: "t"}), func(int) {})
			snap.Close()
			must(t, err)
			sum := 0
			for _, balance := range balances {
				n, _ := strconv.Atoi(balance)
				sum += n
			}
			if sum != 400_000 {
				t.Fatalf("the snapshot at %s has the sum %d", snap.At, sum)
			}
		}
	})
}

func TestEveryConnectionOfAStalledSnapshotYields(t *testing.T) {
	onBoth(t, func(t *testing.T, server *peer.MySQL) {
		db := rig.NewMySQL(t, server, "CREATE TABLE t (id INT PRIMARY KEY, pad TEXT); INSERT INTO t SELECT i, REPEAT('x', 20000) FROM "+numbers(2100))
		reader, want := open(t, db), slices.Concat(db.Query("SELECT id FROM t ORDER BY id")...)
		snap := parallelSnapshotOf(t, reader, db)
		defer snap.Close()
		got, err := firstColumn(t, scanOf(t, reader, snap, ddl.Name{Database: db.Name, Table: "t"}), func(rows int) {
			if rows == 50 {
				awaitScans(t, db, 2)
				db.Exec("DELETE FROM t WHERE id % 100 = 7", impatiently+"ALTER TABLE t ALTER id SET DEFAULT 1")
			}
		})
		if db.IsMariaDB() && errors.Is(err, binlog.ErrYielded) {
			want, err = want[:len(got)], nil
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("the snapshot has %d of %d rows, or another order: %v", len(got), len(want), err)
		}
	})
}

func TestASnapshotMakesDoWithTheConnectionsThatItMayHave(t *testing.T) {
	onBoth(t, func(t *testing.T, server *peer.MySQL) {
		db := rig.NewMySQL(t, server, "CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t SELECT i FROM "+numbers(5000))
		db.Exec("ALTER USER " + db.Name + " WITH MAX_USER_CONNECTIONS 10")
		m := setups.Direct.Mirror(t, db.Source())
		if log := m.Once("--copy-connections", "32").MustSucceed(t).Stderr; strings.Contains(log, "max_user_connections") {
			t.Errorf("the mirror ran out of connections:\n%s", log)
		}
		must(t, m.Compare())
	})
}

// topicRow is a record of a table whose columns are id and v.
type topicRow struct {
	Op            string
	Before, After *struct{ ID, V int }
	Source        struct{ Snapshot string }
}

func topicRows(t *testing.T, c *rig.Capture, table string) (rows []topicRow) {
	for _, r := range c.Records("." + c.Source.Name + "." + table) {
		if r.Value != nil {
			rows = append(rows, topicRow{})
			must(t, json.Unmarshal(r.Value, &rows[len(rows)-1]))
		}
	}
	return rows
}

func TestAConnectorsThreadsKeepTheOrderAndTheMarks(t *testing.T) {
	onBoth(t, func(t *testing.T, server *peer.MySQL) {
		db := rig.NewMySQL(t, server, "CREATE TABLE a (id INT PRIMARY KEY, v INT); INSERT INTO a SELECT i * i - 9000, i FROM "+numbers(4000),
			"CREATE TABLE b (id INT PRIMARY KEY, v INT) PARTITION BY HASH (id) PARTITIONS 3; INSERT INTO b SELECT * FROM a")
		worker := plainCapture(t, db, "snapshot.max.threads=4", "topic.creation.default.partitions=1", "topic.creation.default.replication.factor=1").Tailrace().Start()
		worker.CatchUp()
		for table, marks := range map[string][2]string{"a": {"first", "last_in_data_collection"}, "b": {"first_in_data_collection", "last"}} {
			var got, want []string
			for _, row := range topicRows(t, worker.Capture, table) {
				got = append(got, fmt.Sprint(row.After.ID, " ", row.Source.Snapshot))
			}
			for i, row := range db.Query("SELECT id, v FROM " + table) {
				mark, isEnd := map[int]string{0: marks[0], 3999: marks[1]}[i]
				if !isEnd {
					mark = "true"
				}
				want = append(want, row[0]+" "+mark)
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("table %s has other records: %.2000s", table, diff)
			}
		}
	})
}

// The rows are wide enough for dozens of ranges, most of which get their ends by arithmetic.
func TestSparseIntegerKeysAreReadWhole(t *testing.T) {
	onBoth(t, func(t *testing.T, server *peer.MySQL) {
		db := rig.NewMySQL(t, server)
		for table, key := range map[string]string{
			"BIGINT":          "CASE WHEN i < 5000 THEN -9223372036854775807 + i * 1000000000000 WHEN i < 7000 THEN i - 6000 ELSE 9223372036854775807 - (8999 - i) * 77777 END",
			"BIGINT UNSIGNED": "IF(i < 6000, i * i, 18446744073709551615 - (8999 - i) * 3)",
		} {
			db.Exec(fmt.Sprintf("CREATE TABLE `%s` (id %[1]s PRIMARY KEY, pad TEXT); INSERT INTO `%[1]s` SELECT %s, REPEAT('x', 3000) FROM %s", table, key, numbers(9000)))
			reader, name := open(t, db), ddl.Name{Database: db.Name, Table: table}
			snap := parallelSnapshotOf(t, reader, db)
			got, err := firstColumn(t, scanOf(t, reader, snap, name), func(int) {})
			snap.Close()
			if want := slices.Concat(db.Query("SELECT id FROM " + name.SQL() + " ORDER BY id")...); err != nil || !slices.Equal(got, want) {
				t.Errorf("with a %s, the snapshot has %d of %d rows, or another order: %v", table, len(got), len(want), err)
			}
		}
	})
}
