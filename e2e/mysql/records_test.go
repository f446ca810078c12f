//go:build interop

package mysql

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/peer"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/scenario"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

var withGTIDs = []string{"--gtid-mode=ON", "--enforce-gtid-consistency=ON"}

// Each has a server of its own, since a record has its position.
func TestBesideDebezium(t *testing.T) {
	t.Parallel()
	options := map[string][]string{"8.4.2": append(withGTIDs, "--default-time-zone=-03:30")}
	for _, release := range setups.Fewer([]string{"8.4.2", peer.MariaDB, "8.0.33"}, []string{"8.4.2", peer.MariaDB}) {
		t.Run(release, func(t *testing.T) {
			t.Parallel()
			server := rig.OwnMySQL(t, release, options[release]...)
			for _, s := range scenario.Load(t, "testdata") {
				if !testing.Short() || !strings.HasSuffix(s.Name, ".others") {
					t.Run(s.Name, func(t *testing.T) { s.LiveOnMySQL(t, server) })
				}
			}
			t.Run("takeover and back", func(t *testing.T) { takeOverAndBack(t, server) })
		})
	}
}

// Each product starts from the other's offset and history, with DDL in the binlog that it has yet to read.
func takeOverAndBack(t *testing.T, server *peer.MySQL) {
	db := rig.NewMySQL(t, server, "CREATE TABLE t (id INT PRIMARY KEY, a INT); INSERT INTO t VALUES (1, 1)")
	capture := db.Capture(rig.ApacheKafka(t), rig.UniqueName(), "value.converter=org.apache.kafka.connect.json.JsonConverter", "value.converter.schemas.enable=false")
	theirs := capture.StartDebezium()
	capture.AwaitRecord(".t", `"op":"r"`)
	db.Exec("ALTER TABLE t ADD b INT FIRST; INSERT INTO t VALUES (2, 2, 2), (3, 3, 3)")
	offset := theirs.Halt()
	db.Exec("INSERT INTO t VALUES (4, 4, 4); ALTER TABLE t RENAME COLUMN a TO c; INSERT INTO t VALUES (5, 5, 5)")

	ours := capture.Tailrace()
	ours.StartAt(offset).CatchUp()
	offset = ours.Halt()
	db.Exec("INSERT INTO t VALUES (6, 6, 6); ALTER TABLE t DROP b; INSERT INTO t VALUES (7, 7)")
	theirs.ResumeAt(offset)
	theirs.CatchUp()

	mustHaveRows(t, capture, `{"id":1,"a":1}`, `{"b":2,"id":2,"a":2}`, `{"b":3,"id":3,"a":3}`, `{"b":4,"id":4,"a":4}`,
		`{"b":5,"id":5,"c":5}`, `{"b":6,"id":6,"c":6}`, `{"id":7,"c":7}`)
	if marks := capture.Records("." + db.Name + ".marks"); len(marks) != 3 {
		t.Errorf("3 marks have %d records", len(marks))
	}
}

// afters returns the new rows of table t's records, which have no schemas.
func afters(t *testing.T, c *rig.Capture) (rows []string) {
	for _, r := range c.Records("." + c.Source.Name + ".t") {
		var value struct{ After json.RawMessage }
		must(t, json.Unmarshal(r.Value, &value))
		rows = append(rows, string(value.After))
	}
	return slices.Sorted(slices.Values(rows))
}

func mustHaveRows(t *testing.T, c *rig.Capture, want ...string) {
	t.Helper()
	if got := afters(t, c); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("the topic has\n%s\nwant\n%s", got, want)
	}
}

func plainCapture(t *testing.T, db *rig.MySQL, properties ...string) *rig.Capture {
	return db.Capture(rig.ApacheKafka(t), rig.UniqueName(), append(properties, "value.converter=org.apache.kafka.connect.json.JsonConverter",
		"value.converter.schemas.enable=false", "schema.history.internal.store.only.captured.databases.ddl=true")...)
}

func TestAConnectorLosesNothingToKills(t *testing.T) {
	onBoth(t, func(t *testing.T, server *peer.MySQL) {
		db := rig.NewMySQL(t, server, "CREATE TABLE t (id INT PRIMARY KEY, c0 INT)")
		worker, want := plainCapture(t, db).Tailrace(), []string{}
		for round := range setups.Fewer(8, 3) {
			worker.Start()
			for i := range 60 {
				if id := 100*round + i; i == 30 { // the same types under another name, which only the history tells apart
					db.Exec(fmt.Sprintf("ALTER TABLE t RENAME COLUMN c%d TO c%d", round, round+1))
				} else {
					db.Exec(fmt.Sprintf("INSERT INTO t VALUES (%d, %[1]d)", id))
					want = append(want, fmt.Sprintf(`{"id":%d,"c%d":%[1]d}`, id, round+i/30))
				}
				if i == 10+17*round%50 {
					worker.Kill()
				}
			}
		}
		worker.Start().CatchUp()
		worker.Stop()
		if got := slices.Compact(afters(t, worker.Capture)); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			t.Errorf("the topic has\n%s\nwant\n%s", got, want)
		}
	})
}

func TestALostHistoryIsRecoveredOnlyIfThatIsSafe(t *testing.T) {
	t.Parallel()
	db := rig.NewMySQL(t, rig.SharedMariaDB(t), "ALTER DATABASE DEFAULT CHARSET latin1; CREATE TABLE t (id INT PRIMARY KEY, a INT)")
	inFile := func() string { return "schema.history.internal.file.filename=" + t.TempDir() + "/history" }
	worker := plainCapture(t, db, "schema.history.internal=io.debezium.storage.file.history.FileSchemaHistory", inFile()).Tailrace()
	worker.Start().Stop()

	db.Exec("INSERT INTO t VALUES (1, 1)")
	worker.Set(inFile())
	worker.Start().CatchUp()
	db.Exec("CREATE DATABASE IF NOT EXISTS " + db.Name + "; CREATE TABLE u (v TEXT); INSERT INTO u VALUES ('Ã©')")
	worker.AwaitRecord(".u", `"v":"Ã©"`)
	worker.CatchUp()
	worker.Stop()

	db.Exec("INSERT INTO t VALUES (2, 2); ALTER TABLE t RENAME COLUMN a TO b")
	worker.Set(inFile())
	worker.Launch().Wait().MustFail(t, "has been altered since")
	mustHaveRows(t, worker.Capture, `{"id":1,"a":1}`)
}

func TestAGapWithinAPartlySentTransactionMutesNoSnapshot(t *testing.T) {
	t.Parallel()
	db := rig.NewMySQL(t, rig.OwnMySQL(t, peer.MariaDB), "CREATE TABLE t (id INT PRIMARY KEY, a INT)")
	capture := plainCapture(t, db, "snapshot.mode=when_needed")
	offset := capture.Tailrace().Start().Halt()
	db.Exec("SET binlog_format = 'STATEMENT'; INSERT INTO t VALUES (1, 1); SET binlog_format = 'ROW'")
	worker := capture.Tailrace()
	worker.StartAt(bytes.Replace(offset, []byte(`"file"`), []byte(`"event":9,"file"`), 1)).AwaitRecord(".t", `"op":"r"`)
}

func TestAConnectorsTopicIsMirrored(t *testing.T) {
	t.Parallel()
	db := rig.NewMySQL(t, rig.SharedMariaDB(t), "CREATE TABLE t (id INT PRIMARY KEY, v TEXT, n DECIMAL(6,2), at DATETIME(6)); INSERT INTO t VALUES (1, 'a', 1.5, NOW(6)), (2, 'b', 2, NULL)")
	worker := db.Capture(rig.ApacheKafka(t), rig.UniqueName(), "schema.history.internal.store.only.captured.databases.ddl=true").Tailrace().Start()
	db.Exec("DELETE FROM t WHERE id = 2; UPDATE t SET id = 3; ALTER TABLE t ADD w INT; INSERT INTO t VALUES (4, 'é', -1, NOW(6), 4)")
	worker.CatchUp()
	m := setups.Direct.Mirror(t, db.Source())
	m.SourceURL = "kafka://" + worker.Broker + "?topics=" + worker.Prefix() + "." + db.Name + ".t"
	m.Once("--name", db.Name).MustSucceed(t)
	must(t, m.Compare(db.Name+".t"))
}
