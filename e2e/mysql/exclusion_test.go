//go:build interop

package mysql

import (
	"bytes"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/peer"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

const customers = "CREATE TABLE t (id INT PRIMARY KEY, ssn VARCHAR(20), v INT); INSERT INTO t VALUES (1, 'secret', 1)"

func mustHaveColumns(t *testing.T, m *rig.Mirror, table string, want ...string) {
	t.Helper()
	m.MustHold("SELECT column_name FROM information_schema.columns WHERE table_schema = '"+m.Source.Name+"' AND table_name = '"+table+"' ORDER BY ordinal_position", want...)
}

func mustHaveNoSecret(t *testing.T, c *rig.Capture) {
	t.Helper()
	for _, r := range c.Records("") {
		if bytes.Contains(r.Key, []byte("secret")) || bytes.Contains(r.Value, []byte("secret")) {
			t.Errorf("topic %s has %s", r.Topic, r.Value)
		}
	}
}

func TestACopyOfAnExcludedColumnStaysOutUntilItIsAllowed(t *testing.T) {
	t.Parallel()
	db := rig.NewMySQL(t, rig.SharedMariaDB(t), customers, "CREATE TABLE staff (id INT PRIMARY KEY, ssn TEXT)")
	m := setups.Direct.Mirror(t, db.Source())
	m.Flags = []string{"--exclude-columns", db.Name + ".t.ssn"}
	m.Once().MustSucceed(t)
	db.Exec(`CREATE TABLE backup AS SELECT * FROM t; ALTER TABLE t RENAME COLUMN ssn TO tax; ALTER TABLE t ADD tail CHAR(4) AS (RIGHT(tax, 4));
		CREATE TABLE twin LIKE t; INSERT INTO twin (id, tax) SELECT id, tax FROM t; CREATE TABLE lhmn_t AS SELECT id, tax AS other FROM t`)
	if log := m.Once().MustSucceed(t).Stderr; !strings.Contains(log, "--allow-columns "+db.Name+".backup.ssn") {
		t.Errorf("the log does not name the fix:\n%s", log)
	}
	for _, flags := range [][]string{nil, {"--recopy"}} {
		m.Once(flags...).MustSucceed(t)
		for _, table := range []string{"t", "backup", "twin"} {
			mustHaveColumns(t, m, table, "id", "v")
		}
		mustHaveColumns(t, m, "staff", "id", "ssn")
		mustHaveColumns(t, m, "lhmn_t")
	}
	m.Once("--allow-columns", db.Name+".backup.ssn").MustSucceed(t)
	must(t, m.Compare(db.Name+".backup"))
	mustHaveColumns(t, m, "twin", "id", "v")
}

func TestAnExclusionFollowsItsColumnThroughSwapsAndGaps(t *testing.T) {
	t.Parallel()
	db := rig.NewMySQL(t, rig.SharedMariaDB(t), customers)
	m := setups.Direct.Mirror(t, db.Source())
	m.Flags = []string{"--exclude-columns", db.Name + ".t.ssn"}
	m.Once().MustSucceed(t)

	// gh-ost renames the column in its copy, long before the swap.
	db.Exec("CREATE TABLE _t_gho LIKE t; ALTER TABLE _t_gho CHANGE SSN tax VARCHAR(20), ADD w INT")
	m.Once().MustSucceed(t)
	db.Exec("INSERT INTO _t_gho SELECT *, 2 FROM t; RENAME TABLE t TO _t_del, _t_gho TO t; DROP TABLE _t_del")
	m.Once().MustSucceed(t)
	m.MustHold("SELECT * FROM "+db.Name+".t", "1 1 2")

	// A new snapshot reads none of this DDL.
	for _, step := range []struct{ unread, table string }{
		{"ALTER TABLE t RENAME COLUMN tax TO tin", "t"},
		{"ALTER TABLE t RENAME COLUMN tin TO former; ALTER TABLE t ADD tin VARCHAR(20)", "t"},
		{"ALTER TABLE t RENAME COLUMN former TO number, RENAME TO u", "u"},
	} {
		db.Exec(step.unread)
		m.Once("--recopy").MustSucceed(t)
		m.MustHold("SELECT * FROM "+db.Name+"."+step.table, "1 1 2")
	}
	db.Exec("ALTER TABLE u RENAME COLUMN number TO v, RENAME COLUMN v TO number")
	m.Once("--recopy").MustSucceed(t)
	m.MustHold("SELECT * FROM "+db.Name+".u", "1 2")
}

func TestAnExclusionHoldsFromTheCommandThatAcceptsIt(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"create", "alter"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			db := rig.NewMySQL(t, rig.SharedMariaDB(t), customers, "CREATE TABLE ships (id INT PRIMARY KEY, ssn TEXT)")
			m := setups.Direct.Mirror(t, db.Source())
			if command == "alter" {
				m.Once().MustSucceed(t)
			}
			m.Must(command + " --exclude-columns " + db.Name + ".t.ssn")
			db.Exec("RENAME TABLE t TO old; CREATE TABLE t LIKE old")
			if command == "alter" {
				db.Exec("ALTER TABLE old RENAME COLUMN ssn TO tax")
			}
			m.Once().MustSucceed(t)
			mustHaveColumns(t, m, "t", "id", "v")
			mustHaveColumns(t, m, "old", "id", "v")
			mustHaveColumns(t, m, "ships", "id", "ssn")
		})
	}
}

func TestAnExcludedTableStaysOutUnderAnyName(t *testing.T) {
	t.Parallel()
	db := rig.NewMySQL(t, rig.SharedMariaDB(t), customers, "CREATE TABLE other (id INT PRIMARY KEY)")
	m := setups.Direct.Mirror(t, db.Source())
	m.Flags = []string{"--exclude-tables", "t"}
	m.Once().MustSucceed(t)
	db.Exec("RENAME TABLE t TO u")
	m.Once().MustSucceed(t)
	m.Once("--recopy").MustSucceed(t)
	mustHaveColumns(t, m, "u")
}

func TestAColumnThatIsExcludedLaterLeavesAQuarantinedTable(t *testing.T) {
	t.Parallel()
	db := rig.NewMySQL(t, rig.SharedMariaDB(t), customers, "ALTER TABLE t ADD day DATE")
	m := setups.Direct.Mirror(t, db.Source())
	m.Sync()
	db.Exec("INSERT INTO t (id, day) VALUES (2, '2024-00-10')")
	m.Once().MustFail(t, "no calendar has")
	m.Once("--exclude-columns", db.Name+".t.ssn").MustFail(t, "no calendar has")
	mustHaveColumns(t, m, "t", "id", "v", "day")
}

func TestAMirrorsTopicsHaveNoExcludedValue(t *testing.T) {
	t.Parallel()
	db := rig.NewMySQL(t, rig.SharedMySQL(t), customers)
	m := throughKafka.Mirror(t, db.Source())
	m.Flags = []string{"--exclude-columns", db.Name + ".t.ssn"}
	m.Once().MustSucceed(t)
	db.Exec("SET binlog_rows_query_log_events = ON; INSERT INTO t VALUES (2, 'secret', 2)")
	m.Once().MustSucceed(t)
	m.MustHold("SELECT * FROM "+db.Name+".t ORDER BY 1", "1 1", "2 2")
	// The changes of a quarantined table go to its topic too.
	db.Exec("CREATE TABLE _t_new (id INT PRIMARY KEY, other TEXT); RENAME TABLE t TO _t_old, _t_new TO t")
	m.Once().MustFail(t, "may be there under another name")
	db.Exec("SET binlog_rows_query_log_events = OFF; INSERT INTO t SELECT id, ssn FROM _t_old")
	m.Once().MustFail(t, "may be there under another name")
	for _, r := range rig.ReadTopics(t, m.Broker, rig.Topics(t, m.Broker, db.Name)...) {
		if bytes.Contains(r.Value, []byte("secret")) {
			t.Errorf("topic %s has %s", r.Topic, r.Value)
		}
	}
}

func TestAConnectorsHiddenColumnsStayHidden(t *testing.T) {
	onBoth(t, func(t *testing.T, server *peer.MySQL) {
		db := rig.NewMySQL(t, server, "CREATE TABLE t (id INT PRIMARY KEY, ssn VARCHAR(20), card VARCHAR(20)); INSERT INTO t VALUES (1, 'secret', 'secret')")
		if !db.IsMariaDB() {
			db.Exec("SET binlog_rows_query_log_events = ON")
		}
		worker := plainCapture(t, db, "column.exclude.list=${database}.t.ssn", "column.mask.with.2.chars=${database}.t.card", "include.query=true").Tailrace().Start()
		db.Exec(`ALTER TABLE t RENAME COLUMN SSN TO tax, CHANGE card pan VARCHAR(20); INSERT INTO t VALUES (2, 'secret', 'secret');
			CREATE TABLE backup LIKE t; INSERT INTO backup SELECT * FROM t;
			CREATE TABLE _t_gho LIKE t; ALTER TABLE _t_gho CHANGE tax tin VARCHAR(20), ADD v INT; INSERT INTO _t_gho SELECT *, 0 FROM t`)
		worker.CatchUp()
		worker.Stop()

		worker.Start()
		db.Exec("RENAME TABLE t TO _t_del, _t_gho TO t; INSERT INTO t VALUES (3, 'secret', 'secret', 3); RENAME TABLE t TO u; UPDATE u SET v = 4")
		worker.CatchUp()
		worker.Stop()
		mustHaveRows(t, worker.Capture, `{"id":1,"card":"**"}`, `{"id":2,"pan":"**"}`, `{"id":3,"pan":"**","v":3}`)

		db.Exec("ALTER TABLE u RENAME COLUMN tin TO former; ALTER TABLE u ADD tin TEXT; RENAME TABLE u TO w")
		worker.Set("snapshot.mode=always")
		worker.Start().AwaitRecord(".w", `"pan":"**","v":4`)
		worker.CatchUp()
		mustHaveNoSecret(t, worker.Capture)
		if topics := rig.Topics(t, worker.Broker, worker.Prefix()+"."+db.Name+"._t_"); len(topics) > 0 {
			t.Error("a migration's tables have the topics", topics)
		}
	})
}
