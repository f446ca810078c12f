//go:build interop

package mysql

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/e2e/internal/peer"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

// longRows is how many rows table t has. At slowly, they take 20 seconds to read.
const longRows = 8000

var (
	longTable = "CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t SELECT 10 * i, i FROM " + numbers(longRows)
	slowly    = []string{"--copy-rate", "400"}
)

// churn changes rows all over table t, and moves keys from either end to the other. It adds no more rows than it deletes.
func churn(i int) string {
	id := 10 * (i * 3571 % longRows)
	return []string{
		fmt.Sprintf("UPDATE t SET v = v + 1 WHERE id = %d", id),
		fmt.Sprintf("DELETE FROM t WHERE id = %d; INSERT IGNORE INTO t VALUES (%d, 0)", id, 10*longRows-id+3),
		fmt.Sprintf("UPDATE IGNORE t SET id = %d WHERE id = %d", 10*longRows-id+5, id),
		fmt.Sprintf("REPLACE INTO t VALUES (%d, %d)", id, i),
	}[i%4] + "; DO SLEEP(0.02)"
}

// rowsCopied returns the rows that a log counts for a table's last transaction snapshot, or -1 if it has not read the table.
func rowsCopied(log string, db *rig.MySQL, table string) int {
	found := regexp.MustCompile(`msg=copied table=` + db.Name + `\.` + table + ` rows=(\d+)`).FindStringSubmatch(log)
	if found == nil {
		return -1
	}
	rows, _ := strconv.Atoi(found[1])
	return rows
}

func mustHaveResumed(t *testing.T, log string, db *rig.MySQL) {
	t.Helper()
	if rows := rowsCopied(log, db, "t"); rows < 0 || rows > longRows-200 {
		t.Errorf("table t has not gone on from where it was:\n%s", log)
	}
}

// killAfterCheckpoint kills a mirror once it has stored a snapshot checkpoint in table t, with a key or without.
func killAfterCheckpoint(m *rig.Mirror, db *rig.MySQL, withKey bool) {
	process := m.Start(slowly...)
	process.AwaitOutput(fmt.Sprintf(`msg="stored a snapshot checkpoint" table=%s.t within_table=%v`, db.Name, withKey))
	process.Kill()
}

// killAfterRows kills a mirror once it has stored a snapshot checkpoint after the one with which it resumes.
func killAfterRows(t *testing.T, m *rig.Mirror) {
	process := m.Start(slowly...)
	rig.Eventually(t, func() error {
		if _, after, _ := strings.Cut(process.Logged(), "resuming the snapshot"); !strings.Contains(after, "stored a snapshot checkpoint") {
			return errors.New("the mirror has stored no more rows")
		}
		return nil
	})
	process.Kill()
}

func TestAKilledSnapshotGoesOnWhereItWas(t *testing.T) {
	onBoth(t, func(t *testing.T, server *peer.MySQL) {
		for _, setup := range []rig.Setup{setups.Direct, throughKafka, lake, setups.Emulated} {
			t.Run(setup.Name, func(t *testing.T) {
				t.Parallel()
				resumeAfterKills(t, server, setup)
			})
		}
	})
}

func resumeAfterKills(t *testing.T, server *peer.MySQL, setup rig.Setup) {
	db := rig.NewMySQL(t, server, longTable, "CREATE TABLE heap (id INT, v INT); CREATE TABLE quiet_heap LIKE heap")
	for _, table := range []string{"parent", "child", "altered", "emptied", "gone", "indexed", "renamed", "unread"} {
		db.Exec("CREATE TABLE " + table + " (id INT PRIMARY KEY, v INT); INSERT INTO " + table + " VALUES (1, 1), (2, 2), (3, 3)")
	}
	db.Exec("ALTER TABLE child ADD FOREIGN KEY (v) REFERENCES parent (id) ON DELETE CASCADE",
		"INSERT INTO heap VALUES (1, 1), (1, 1); INSERT INTO quiet_heap SELECT * FROM heap")
	m := setup.Mirror(t, db.Source())
	stop := keepWriting(t, db, churn)
	killAfterCheckpoint(m, db, true)
	db.Exec("UPDATE indexed SET id = id + 10 WHERE id = 1; ALTER TABLE indexed ADD INDEX (v); ALTER TABLE t ADD INDEX (v); ALTER TABLE unread ADD n INT DEFAULT 4",
		"UPDATE renamed SET v = 5; RENAME TABLE renamed TO named; CREATE TABLE new AS SELECT 1 AS id")
	killAfterRows(t, m)
	db.Exec("DELETE FROM parent WHERE id = 2; DELETE FROM heap LIMIT 1; TRUNCATE emptied; INSERT INTO emptied VALUES (9, 9); DROP TABLE gone",
		"UPDATE altered SET v = 7; ALTER TABLE altered ADD n INT DEFAULT 4; UPDATE altered SET n = 5 WHERE id = 1; ALTER TABLE t FORCE")
	stop()

	log := m.Once().MustSucceed(t).Stderr
	must(t, m.Compare())
	mustHaveResumed(t, log, db)
	for table, again := range map[string]bool{
		"parent": false, "indexed": false, "quiet_heap": false, "child": true, "heap": true, "altered": true, "emptied": true,
	} {
		if (rowsCopied(log, db, table) >= 0) != again {
			t.Errorf("table %s should be read again: %v\n%s", table, again, log)
		}
	}
	db.Exec("DELETE FROM parent WHERE id = 3; UPDATE t SET v = -v WHERE id < 100")
	m.Sync()
}

func TestANewSnapshotOfAMirrorGoesOnWhereItWas(t *testing.T) {
	t.Parallel()
	db := rig.NewMySQL(t, rig.SharedMariaDB(t), longTable, "CREATE TABLE a (id INT PRIMARY KEY); INSERT INTO a VALUES (1); CREATE TABLE gone LIKE a; CREATE TABLE u LIKE a")
	m := setups.Direct.Mirror(t, db.Source())
	m.Sync()
	db.Exec("DROP TABLE gone; ALTER TABLE u ADD n INT; INSERT INTO u VALUES (1, 2)")
	m.Flags = []string{"--recopy"}
	killAfterCheckpoint(m, db, true)
	db.Exec("DELETE FROM t WHERE id % 70 = 0; UPDATE a SET id = 2; ALTER TABLE u RENAME COLUMN n TO m")
	mustHaveResumed(t, m.Once().MustSucceed(t).Stderr, db)
	must(t, m.Compare())
}

func TestASnapshotStartsOverIfItCannotGoOn(t *testing.T) {
	t.Parallel()
	table := "CREATE TABLE t (id VARCHAR(20) COLLATE utf8mb4_bin PRIMARY KEY, v INT, ssn TEXT); INSERT INTO t SELECT CONCAT(IF(i % 2, 'a', 'B'), i), i, 'secret' FROM " + numbers(longRows)
	for name, c := range map[string]struct {
		ownServer   bool
		between     string
		flags, says string
	}{
		"another collation": {between: "ALTER TABLE t MODIFY id VARCHAR(20) COLLATE utf8mb4_general_ci", says: "starts over"},
		"unlogged DDL":      {between: "SET sql_log_bin = 0; ALTER TABLE t DROP v; SET sql_log_bin = 1", says: "no longer as the binlog has left it"},
		"a new exclusion":   {flags: "--exclude-columns=t.ssn", says: "other columns are excluded"},
		"a gap":             {ownServer: true, between: "DELETE FROM t LIMIT 5; RESET MASTER", says: "the interrupted snapshot starts over"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := rig.SharedMariaDB(t)
			if c.ownServer {
				server = rig.OwnMySQL(t, peer.MariaDB)
			}
			db := rig.NewMySQL(t, server, table)
			m := setups.Direct.Mirror(t, db.Source())
			killAfterCheckpoint(m, db, true)
			db.Exec("DO 0; " + c.between)
			log := m.Once(strings.Fields(c.flags)...).MustSucceed(t).Stderr
			if rows := rowsCopied(log, db, "t"); !strings.Contains(log, c.says) || rows < longRows-5 {
				t.Errorf("the snapshot has not started over:\n%s", log)
			}
			if c.flags == "" {
				must(t, m.Compare())
			} else {
				mustHaveColumns(t, m, "t", "id", "v")
			}
		})
	}
}

func TestAResumedSnapshotKeepsItsSecrets(t *testing.T) {
	t.Parallel()
	db := rig.NewMySQL(t, rig.SharedMySQL(t), "CREATE TABLE t (id VARCHAR(20) PRIMARY KEY); INSERT INTO t SELECT CONCAT('secret', i) FROM "+numbers(longRows),
		"CREATE TABLE a (id INT PRIMARY KEY, ssn TEXT, v INT); INSERT INTO a VALUES (1, 'secret', 1), (2, 'secret', 9); CREATE TABLE u LIKE a; INSERT INTO u SELECT * FROM a; CREATE TABLE w LIKE a")
	m := setups.Direct.Mirror(t, db.Source())
	m.Flags = []string{"--hash-columns", "t.id", "--exclude-columns", "*.ssn", "--hash-key-file", keyFile(t, hashKey), "--row-filter", "a: v < 5"}
	killAfterCheckpoint(m, db, false)
	must(t, m.Lacks("c2VjcmV0")) // how a stored key would begin, in base64
	db.Exec("ALTER TABLE a RENAME COLUMN ssn TO tax; ALTER TABLE u RENAME COLUMN ssn TO tax; UPDATE a SET v = 10 - v",
		"INSERT INTO a VALUES (424242, 'secret', 9)")
	mustKeepSecrets(t, m)
	mustHaveColumns(t, m, "u", "id", "v")
	m.MustHold("SELECT id, v FROM "+db.Name+".a", "2 1")
	m.MustHold("SELECT count(*) FROM "+db.Name+".a$changes WHERE id = 424242", "0")
	m.MustHold("SELECT count(DISTINCT id), count(*) FROM "+db.Name+".t", fmt.Sprint(longRows, longRows))
}

// wideTable has so many bytes that its snapshot holds its lock for most of the time.
var wideTable = "CREATE TABLE t (id INT PRIMARY KEY, v INT, pad TEXT); CREATE TABLE early (id INT PRIMARY KEY); INSERT INTO t SELECT 10 * i, i, REPEAT('x', 20000) FROM " + numbers(1000)

// migrate runs DDL that keeps table t's columns, and writes to it, until done reports true. A table that started over
// after each round would never be read to its end.
func migrate(t *testing.T, db *rig.MySQL, done func() bool) {
	t.Helper()
	round := 0
	rig.Eventually(t, func() error {
		if round++; done() {
			return nil
		}
		db.Exec(fmt.Sprintf("UPDATE t SET v = -v, id = 10001 - id WHERE id = %d; DELETE FROM t WHERE id = %d", 10*round, 9990-70*round),
			impatiently+[]string{"ALTER TABLE early FORCE", "ALTER TABLE t FORCE", "ALTER TABLE t ADD INDEX (v)"}[round%3])
		time.Sleep(1500 * time.Millisecond)
		return errors.New("the snapshot has not finished")
	})
}

func TestAMirrorsSnapshotsKeepTheirProgressThroughMigrations(t *testing.T) {
	onBoth(t, func(t *testing.T, server *peer.MySQL) {
		db := rig.NewMySQL(t, server, wideTable)
		m := setups.Direct.Mirror(t, db.Source())
		process := m.Start("--copy-rate", "150")
		process.AwaitOutput("within_table=true")
		for i, kind := range []string{"the snapshot", "the re-snapshot"} {
			if i > 0 {
				m.Must("resync --table " + db.Name + ".t")
			}
			awaitScans(t, db, 1)
			migrate(t, db, func() bool { return strings.Count(process.Logged(), "msg=copied table="+db.Name+".t ") > i })
			process.AwaitOutput(kind + " goes on in a new transaction")
			m.AwaitEqual()
		}
	})
}

func TestAKilledResnapshotGoesOnWhereItWas(t *testing.T) {
	onBoth(t, func(t *testing.T, server *peer.MySQL) {
		db := rig.NewMySQL(t, server, longTable, "CREATE TABLE heap (v INT); INSERT INTO heap VALUES (1), (1)")
		m := setups.Direct.Mirror(t, db.Source())
		m.Sync()
		stop := keepWriting(t, db, churn)
		m.Must("resync --table " + db.Name + ".t --table " + db.Name + ".heap")
		for range 2 {
			process := m.Start(slowly...)
			process.AwaitOutput("msg=streaming")
			start := len(m.FilesHolding(`"cursor"`))
			rig.Eventually(t, func() error {
				if len(m.FilesHolding(`"cursor"`)) < start+15 {
					return errors.New("few rows have been stored")
				}
				return nil
			})
			process.Kill()
			db.Exec("DELETE FROM heap LIMIT 1; INSERT INTO heap VALUES (2); ALTER TABLE t ADD INDEX (v)")
		}
		stop()
		log := m.Once().MustSucceed(t).Stderr
		must(t, m.Compare())
		mustHaveResumed(t, log, db)
		if rowsCopied(log, db, "heap") >= 0 {
			t.Errorf("a table that was complete has been read again:\n%s", log)
		}
	})
}

// mustAddUp fails unless a consumer that keeps each key's last record has table t, and returns the topic's reads.
func mustAddUp(t *testing.T, db *rig.MySQL, c *rig.Capture) (reads int) {
	t.Helper()
	kept := map[int]string{}
	for _, row := range topicRows(t, c, "t") {
		if row.Op == "r" {
			reads++
		}
		if row.After == nil {
			delete(kept, row.Before.ID)
		} else {
			kept[row.After.ID] = fmt.Sprint(row.After.ID, row.After.V)
		}
	}
	want := slices.Concat(db.Query("SELECT CONCAT(id, ' ', v) FROM t")...)
	if slices.Sort(want); !slices.Equal(slices.Sorted(maps.Values(kept)), want) {
		t.Errorf("the topic adds up to %d rows, which are not the table's %d", len(kept), len(want))
	}
	return reads
}

// killPast kills a worker once it has stored some progress, and has sent a row of table t above an ID.
func killPast(t *testing.T, worker *rig.Tailrace, id int) {
	rig.Eventually(t, func() error {
		stored, _ := os.ReadFile(worker.Worker["offset.storage.file.filename"])
		sent := slices.ContainsFunc(topicRows(t, worker.Capture, "t"), func(row topicRow) bool { return row.Op == "r" && row.After.ID > id })
		if !sent || !bytes.Contains(stored, []byte("tailrace_partial")) {
			return errors.New("the snapshot has not got far enough")
		}
		return nil
	})
	worker.Kill()
}

func TestAKilledConnectorsSnapshotGoesOnWhereItWas(t *testing.T) {
	onBoth(t, func(t *testing.T, server *peer.MySQL) {
		db := rig.NewMySQL(t, server, longTable, "CREATE TABLE a (id INT, v INT); INSERT INTO a VALUES (1, 1); CREATE TABLE u AS SELECT * FROM a")
		worker := plainCapture(t, db, "snapshot.max.threads=3", "tailrace.snapshot.max.rows.per.second=600").Tailrace()
		stop := keepWriting(t, db, churn)
		for _, id := range []int{10_000, 30_000} {
			worker.Launch()
			killPast(t, worker, id)
			db.Exec("ALTER TABLE t ADD INDEX (v); UPDATE u SET v = v + 1")
		}
		worker.Set("tailrace.snapshot.max.rows.per.second")
		worker.Start().AwaitRecord(".u", `"v":3`)
		stop()
		worker.CatchUp()
		// Starting over would repeat at least 4,000 rows.
		if reads := mustAddUp(t, db, worker.Capture); reads > longRows+3000 {
			t.Errorf("the topic has %d reads of %d rows", reads, longRows)
		}
		if a, u := topicRows(t, worker.Capture, "a"), topicRows(t, worker.Capture, "u"); len(a) != 1 || len(u) != 1 || u[0].Source.Snapshot != "last" {
			t.Errorf("the tables without a key have the records %+v and %+v", a, u)
		}
	})
}

func TestAConnectorsSnapshotKeepsItsProgressThroughMigrations(t *testing.T) {
	onBoth(t, func(t *testing.T, server *peer.MySQL) {
		db := rig.NewMySQL(t, server, wideTable)
		worker := plainCapture(t, db, "tailrace.snapshot.max.rows.per.second=150", `column.truncate.to.1.chars=.*\.t\.pad`).Tailrace()
		process := worker.Launch()
		awaitScans(t, db, 1)
		migrate(t, db, func() bool {
			return regexp.MustCompile(`msg=read .*table=` + db.Name + `\.t `).MatchString(process.Logged())
		})
		process.AwaitOutput("resuming the snapshot")
		worker.CatchUp()
		if reads := mustAddUp(t, db, worker.Capture); reads > 1020 { // A row that moves past the cursor is read twice.
			t.Errorf("the topic has %d reads of 1000 rows", reads)
		}
	})
}

func TestAConnectorsSnapshotStartsOverForAWiderSelection(t *testing.T) {
	t.Parallel()
	db := rig.NewMySQL(t, rig.SharedMariaDB(t), longTable, "CREATE TABLE a (id INT PRIMARY KEY, v INT); INSERT INTO a VALUES (1, 1)")
	worker := plainCapture(t, db, "tailrace.snapshot.max.rows.per.second=400", `table.exclude.list=.*\.a`).Tailrace()
	worker.Launch()
	killPast(t, worker, 0)
	worker.Set("tailrace.snapshot.max.rows.per.second", "table.exclude.list")
	worker.Start().AwaitRecord(".a", `"op":"r"`)
}
