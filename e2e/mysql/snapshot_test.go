//go:build interop

package mysql

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/prometheus/procfs"

	"github.com/tailrace-cdc/tailrace/e2e/internal/peer"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
	"github.com/tailrace-cdc/tailrace/source/mysql/value"
)

// largeRows fills table t with more bytes than a snapshot reads ahead, so that a slow reader leaves some in its socket.
const largeRows = `CREATE TABLE digits (d INT PRIMARY KEY); INSERT INTO digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
	INSERT INTO t (id, pad) SELECT 100 * a.d + 10 * b.d + c.d, REPEAT('x', 20000) FROM digits a, digits b, digits c; DROP TABLE digits`

const largeTable = "CREATE TABLE t (id INT PRIMARY KEY, pad TEXT); " + largeRows

// impatiently starts a script that fails if it waits for a lock for long.
const impatiently = "SET lock_wait_timeout = 3; "

func awaitQuery(t *testing.T, db *rig.MySQL, like string) {
	t.Helper()
	rig.Eventually(t, func() error {
		if len(db.Query("SELECT 1 FROM information_schema.processlist WHERE info LIKE '"+like+"'")) == 0 {
			return errors.New("no query is like " + like)
		}
		return nil
	})
}

// awaitScans returns once so many of the user's connections have a large row that their reader has not taken. The
// server's list of queries cannot tell, since a socket may take 32 MB, and the query has then ended.
func awaitScans(t *testing.T, db *rig.MySQL, want int) {
	t.Helper()
	system, err := procfs.NewDefaultFS()
	must(t, err)
	rig.Eventually(t, func() error {
		ports := slices.Concat(db.Query("SELECT SUBSTRING_INDEX(host, ':', -1) FROM information_schema.processlist WHERE user = '" + db.Name +
			"' AND command NOT LIKE 'Binlog Dump%'")...)
		sockets, err := system.NetTCP() //nolint:staticcheck // Its successor is only faster, and needs a netlink client.
		scanning := map[uint64]bool{}
		for _, s := range sockets {
			if s.RxQueue >= 20000 && slices.Contains(ports, fmt.Sprint(s.LocalPort)) && fmt.Sprint(s.RemAddr, ":", s.RemPort) == db.Server.Address {
				scanning[s.LocalPort] = true
			}
		}
		if err == nil && len(scanning) < want {
			err = fmt.Errorf("%d connections are reading large rows, not %d", len(scanning), want)
		}
		return err
	})
}

// Mirrors, connectors and verify all read through a binlog.Snapshot.
func TestAStalledSnapshotHoldsUpNoDDL(t *testing.T) {
	onBoth(t, func(t *testing.T, server *peer.MySQL) {
		const keyless, partitioned = "CREATE TABLE t (id INT, pad TEXT); ", "CREATE TABLE t (id INT PRIMARY KEY, pad TEXT) PARTITION BY HASH (id) PARTITIONS 3; "
		for _, c := range []struct {
			table, query, during string
			altered              bool
		}{
			{largeTable, "", "ALTER TABLE t ADD INDEX (pad(1))", false},
			{largeTable, "", "ALTER TABLE early ADD n INT", false},
			{keyless + largeRows, "", "LOCK TABLES t WRITE; UNLOCK TABLES", false},
			{partitioned + largeRows, "", "ALTER TABLE t ADD n INT, ALGORITHM = COPY", true},
			{largeTable, "", "ALTER TABLE t ADD n INT, ADD INDEX (n), ALGORITHM = INPLACE", true},
			{largeTable, "", "ALTER TABLE t DROP pad, ADD pad TEXT", true},
			{largeTable, "SELECT t.* FROM @.t LEFT JOIN @.early USING (id)", "ALTER TABLE early ADD n INT", true},
		} {
			db := rig.NewMySQL(t, server, c.table, "CREATE TABLE early (id INT); CREATE TABLE late (id INT); INSERT INTO late VALUES (1)")
			want, reader := slices.Concat(db.Query("SELECT id FROM t")...), open(t, db)
			var snap *binlog.Snapshot
			rig.Eventually(t, func() (err error) {
				snap, err = reader.Snapshot(t.Context(), func(name ddl.Name) bool { return name.Database == db.Name }, 3)
				return err
			})
			read := func(table, query string, stall func()) (ids []string, err error) {
				name := ddl.Name{Database: db.Name, Table: table}
				d, err := reader.ReadDefinition(t.Context(), name)
				must(t, err)
				cells := value.NewReader(d.Table, value.Options{Columns: []int{0, len(d.Columns) - 1}, Charsets: reader.Charsets})
				err = snap.Read(t.Context(), name, query, cells, func(row envelope.Row, err error) error {
					if ids = append(ids, string(row[0].Text)); len(ids) == 50 {
						stall()
					}
					return err
				})
				return ids, err
			}
			_, err := read("early", "", nil)
			must(t, err)
			// MariaDB lets go of a lock only with the whole snapshot.
			ended := func(err error) bool { return db.IsMariaDB() && errors.Is(err, binlog.ErrYielded) }
			got, err := read("t", strings.ReplaceAll(c.query, "@", db.Name), func() {
				db.Exec("DELETE FROM t WHERE id % 100 = 7; UPDATE t SET id = -id WHERE id > 990", impatiently+c.during)
			})
			if whole := err == nil && slices.Equal(got, want); !whole && !ended(err) && (!c.altered || !errors.Is(err, binlog.ErrAltered)) {
				t.Errorf("after %s, the snapshot has %d of %d rows: %v", c.during, len(got), len(want), err)
			}
			if got, err := read("late", "", nil); !ended(err) && (err != nil || len(got) != 1) {
				t.Errorf("after %s, the next table has the rows %v: %v", c.during, got, err)
			}
			db.Exec(impatiently + "DROP TABLE early, t, late")
			snap.Close()
		}
	})
}

func TestAMirrorsSnapshotsGiveWayAndFinish(t *testing.T) {
	onBoth(t, func(t *testing.T, server *peer.MySQL) {
		db := rig.NewMySQL(t, server, largeTable, "CREATE TABLE early (id INT PRIMARY KEY); CREATE TABLE u LIKE early; INSERT INTO u VALUES (1)")
		m := setups.Direct.Mirror(t, db.Source())
		process := m.Start("--once", "--copy-rate", "150")
		for _, statement := range []string{"early ADD n INT", "t MODIFY id BIGINT", "t MODIFY pad MEDIUMTEXT"} { // during the first snapshot, and during the next
			awaitScans(t, db, 1)
			db.Exec("DELETE FROM t LIMIT 1", impatiently+"ALTER TABLE "+statement)
		}
		db.Exec("DELETE FROM t WHERE id > 100")
		process.Wait().MustSucceed(t)
		m.Sync()
	})
}

func TestAConnectorsSnapshotGivesWayAndLosesNoDelete(t *testing.T) {
	onBoth(t, func(t *testing.T, server *peer.MySQL) {
		db := rig.NewMySQL(t, server, largeTable, "CREATE TABLE u (id INT PRIMARY KEY); INSERT INTO u VALUES (1)")
		worker := plainCapture(t, db, "tailrace.snapshot.max.rows.per.second=100", `column.truncate.to.1.chars=.*\.t\.pad`, "errors.max.retries=0", "streaming.delay.ms=3600000",
			"key.converter=org.apache.kafka.connect.json.JsonConverter", "key.converter.schemas.enable=false").Tailrace()
		worker.Launch()
		worker.AwaitRecord(".t", `"id":3,`)
		db.Exec("DELETE FROM t WHERE id = 3", impatiently+"ALTER TABLE t CHANGE pad body TEXT, MODIFY id BIGINT", "DELETE FROM t WHERE id BETWEEN 50 AND 990")
		rig.Eventually(t, func() error {
			if stored, err := os.ReadFile(worker.Worker["offset.storage.file.filename"]); !bytes.Contains(stored, []byte("tailrace_unread")) {
				return errors.Join(errors.New("the offset has no unread table"), err)
			}
			return nil
		})
		worker.Kill()
		worker.Set("streaming.delay.ms")
		worker.Start().AwaitRecord(".t", `"id":999,"body":"x"`)
		worker.CatchUp()
		worker.Stop()

		live := map[string]bool{}
		for _, r := range worker.Records("." + db.Name + ".t") {
			var key struct{ ID int }
			must(t, json.Unmarshal(r.Key, &key))
			if id := fmt.Sprint(key.ID); r.Value == nil {
				delete(live, id)
			} else {
				live[id] = true
			}
		}
		if got, want := slices.Sorted(maps.Keys(live)), slices.Concat(db.Query("SELECT id FROM t ORDER BY CAST(id AS CHAR)")...); !slices.Equal(got, want) {
			t.Errorf("the topic has the keys %v, want %v", got, want)
		}
		if others := worker.Records("." + db.Name + ".u"); len(others) != 1 {
			t.Errorf("the row of another table was sent %d times", len(others))
		}
	})
}

func TestAConnectorRepeatsNoRowOfATableWithoutAKey(t *testing.T) {
	t.Parallel()
	db := rig.NewMySQL(t, rig.SharedMariaDB(t), "CREATE TABLE t (id INT, pad TEXT); "+largeRows)
	worker := plainCapture(t, db, "tailrace.snapshot.max.rows.per.second=100").Tailrace()
	worker.Launch()
	awaitScans(t, db, 1)
	db.Exec("DELETE FROM t WHERE id > 1; UPDATE t SET pad = IF(id = 0, '', NULL)", impatiently+"ALTER TABLE t MODIFY id BIGINT")
	worker.AwaitRecord(".t", `"id":1,"pad":null`)
	worker.CatchUp()
	mustHaveRows(t, worker.Capture, `{"id":0,"pad":""}`, `{"id":1,"pad":null}`)
}

// With only RELOAD, which is what Debezium's user has, a global lock would make statements on t wait for the long query.
// With LOCK TABLES, the writers of t wait while the lock on u does.
func snapshotBesideALongQuery(t *testing.T, server *peer.MySQL, privilege string) {
	db := rig.NewMySQL(t, server, oneTable, "CREATE TABLE u (id INT PRIMARY KEY)")
	db.Exec("GRANT " + privilege + " ON *.* TO " + db.Name)
	var sessions sync.WaitGroup
	defer sessions.Wait()
	reporter, writer := db.Session(), db.Session()
	sessions.Go(func() { _ = reporter.Try("BEGIN; INSERT INTO u VALUES (1); SELECT SLEEP(600) FROM t") })
	awaitQuery(t, db, "SELECT SLEEP%")
	defer db.Exec("KILL " + db.Query("SELECT id FROM information_schema.processlist WHERE info LIKE 'SELECT SLEEP%'")[0][0])

	// The writer commits without a pause, for as long as a harmless variable is set.
	db.Exec("CREATE PROCEDURE churn() WHILE @@global.binlog_group_commit_sync_delay > 0 DO UPDATE t SET v = v + 1; END WHILE")
	db.Exec("SET GLOBAL binlog_group_commit_sync_delay = 1")
	endWrites := func() { db.Exec("SET GLOBAL binlog_group_commit_sync_delay = 0") }
	defer endWrites()
	written := make(chan error, 1)
	sessions.Go(func() { written <- writer.Try(impatiently + "CALL churn()") })

	m := setups.Direct.Mirror(t, db.Source())
	process := m.Start()
	rig.Eventually(t, func() error {
		if log := process.Logged(); !strings.Contains(log, "the snapshot waits") && !strings.Contains(log, "msg=copied") {
			return errors.New("no snapshot has been tried")
		}
		return nil
	})
	if log := process.Logged(); privilege == "RELOAD" && !strings.Contains(log, "msg=copied") && !strings.Contains(log, "GRANT LOCK TABLES") {
		t.Errorf("the log does not name the grant that lets the snapshot start:\n%s", log)
	}
	db.Exec(impatiently + "SELECT * FROM t")
	endWrites()
	must(t, <-written)
	process.AwaitOutput("msg=streaming")
	process.Stop()
	m.Sync()
}

// Every row of a table without a key counts, so a position that is off by one transaction shows.
func TestASnapshotUnderWritesHasItsPosition(t *testing.T) {
	t.Parallel()
	db := rig.NewMySQL(t, rig.SharedMySQL(t), "CREATE TABLE t (v INT)")
	reader, name := open(t, db), ddl.Name{Database: db.Name, Table: "t"}
	d, err := reader.ReadDefinition(t.Context(), name)
	must(t, err)
	start, err := reader.End(t.Context())
	must(t, err)
	var writers sync.WaitGroup
	defer writers.Wait()
	done := make(chan struct{})
	defer close(done)
	for range 2 {
		writer := db.Session()
		writers.Go(func() {
			for err := error(nil); err == nil; err = writer.Try("INSERT INTO t VALUES (1); DO SLEEP(RAND() / 500)") {
				select {
				case <-done:
					return
				default:
				}
			}
		})
	}
	stream, err := reader.Follow(t.Context(), start, binlog.StreamOptions{})
	must(t, err)
	defer stream.Close()
	logged := 0
	for range 20 {
		snap, err := reader.Snapshot(t.Context(), func(other ddl.Name) bool { return other == name }, 3)
		if errors.Is(err, binlog.ErrBusy) {
			continue
		}
		must(t, err)
		rows := 0
		must(t, snap.Read(t.Context(), name, "", value.NewReader(d.Table, value.Options{Columns: []int{0}}), func(envelope.Row, error) error {
			rows++
			return nil
		}))
		snap.Close()
		for stream.Reached() < snap.At.LSN() {
			e, err := stream.Next(t.Context())
			must(t, err)
			if e.Kind == binlog.Rows && e.Table.Name == name {
				logged++
			}
		}
		if rows != logged {
			t.Fatalf("the snapshot at %s has %d rows, and the binlog %d", snap.At, rows, logged)
		}
	}
}
