//go:build interop

package mysql

import (
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/peer"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

func mustCopyNothing(t *testing.T, m *rig.Mirror) {
	t.Helper()
	if log := m.Once().MustSucceed(t).Stderr; strings.Contains(log, "copied") {
		t.Errorf("a table was copied:\n%s", log)
	}
}

func TestOldBinlogIsReadWithItsOwnColumns(t *testing.T) {
	onBoth(t, func(t *testing.T, server *peer.MySQL) {
		db := rig.NewMySQL(t, server, "CREATE TABLE t (id INT PRIMARY KEY, a VARCHAR(5), b VARCHAR(5), e ENUM('x')); INSERT INTO t VALUES (1, 'a', 'b', 'x')")
		m := setups.Direct.Mirror(t, db.Source())
		m.Flags = []string{"--tables", "t"}
		m.Sync()
		db.Exec(`INSERT INTO t VALUES (2, 'a', 'b', 'x');
			ALTER TABLE t CHANGE a b VARCHAR(9), CHANGE b a VARCHAR(5) FIRST, ADD n DECIMAL(4,2) NOT NULL DEFAULT 1.5 AFTER id, MODIFY e ENUM('x', 'y'), ALGORITHM = COPY;
			INSERT INTO t VALUES ('1st', 3, 3, 'last', 'y');
			SET sql_mode = 'ANSI_QUOTES'; ALTER TABLE "t" /* a comment */ ADD "my col" CHAR(4) DEFAULT 'it''s', ADD INDEX ("a"); SET sql_mode = '';
			SET NAMES latin1`, "ALTER TABLE t ADD w VARCHAR(3) DEFAULT '\xe9'", "SET NAMES utf8mb4", "RENAME TABLE t TO u; UPDATE u SET n = 2 WHERE id = 2")
		mustCopyNothing(t, m)
		db.Exec("ALTER TABLE u DROP b; INSERT INTO u (id) VALUES (4)")
		mustCopyNothing(t, m)
		must(t, m.CompareWhole())
	})
}

func TestOnlineSchemaToolsKeepTheMirrorRight(t *testing.T) {
	onBoth(t, func(t *testing.T, server *peer.MySQL) {
		db := rig.NewMySQL(t, server, "CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 1), (2, 2)")
		m := setups.Direct.Mirror(t, db.Source())
		m.Sync()
		process := m.Start()
		db.Exec("UPDATE t SET v = 9 WHERE id = 1")
		m.AwaitEqual()
		// What gh-ost and pt-online-schema-change do, and then a swap in two steps.
		for _, swap := range []string{"RENAME TABLE t TO _t_del, _t_gho TO t", "ALTER TABLE t RENAME _t_del; ALTER TABLE _t_gho RENAME t"} {
			db.Exec("CREATE TABLE _t_gho LIKE t; ALTER TABLE _t_gho ADD c"+rig.UniqueName()+" INT DEFAULT 5 FIRST; INSERT INTO _t_gho (id, v) SELECT id, v + 1 FROM t",
				swap+"; UPDATE t SET v = v * 2; DROP TABLE _t_del")
			rig.Eventually(t, m.CompareWhole)
			m.MustHold("SELECT count(*) > 0 FROM "+db.Name+`."t$changes" WHERE v = 9`, "true")
		}
		process.Stop()
	})
}

func TestWhatTheBinlogHidesIsCopied(t *testing.T) {
	onBoth(t, func(t *testing.T, server *peer.MySQL) {
		db := rig.NewMySQL(t, server, `CREATE TABLE a (id INT PRIMARY KEY, v INT); CREATE TABLE plain (id INT PRIMARY KEY, v INT);
			CREATE TABLE b (id INT PRIMARY KEY, a INT, FOREIGN KEY (a) REFERENCES a (id) ON DELETE CASCADE ON UPDATE CASCADE);
			CREATE TABLE c (id INT PRIMARY KEY, b INT, FOREIGN KEY (b) REFERENCES b (id) ON DELETE SET NULL);
			CREATE TABLE parts (id INT PRIMARY KEY) PARTITION BY RANGE (id) (PARTITION low VALUES LESS THAN (2), PARTITION high VALUES LESS THAN (9));
			INSERT INTO a VALUES (1, 1), (2, 2); INSERT INTO b VALUES (1, 1), (2, 2); INSERT INTO c VALUES (1, 1), (2, 2); INSERT INTO parts VALUES (1), (2)`)
		m := setups.Direct.Mirror(t, db.Source())
		m.Sync()
		db.Exec("UPDATE a SET v = 5; INSERT INTO b VALUES (3, 2)")
		mustCopyNothing(t, m)
		xa := func(name, sql string) string {
			return strings.ReplaceAll("XA START '@'; "+sql+"; XA END '@'; XA PREPARE '@'", "@", db.Name+name)
		}
		for _, hidden := range []string{
			"DELETE FROM a WHERE id = 1; UPDATE a SET id = 7; ALTER TABLE parts TRUNCATE PARTITION low",
			xa("1", "INSERT INTO plain VALUES (1, 1)") + "; XA ROLLBACK '" + db.Name + "1'; " + xa("2", "INSERT INTO plain VALUES (2, 2)") + "; XA COMMIT '" + db.Name + "2'",
			"SET sql_log_bin = 0; ALTER TABLE plain ADD unseen INT DEFAULT 4; SET sql_log_bin = 1; INSERT INTO plain (id) VALUES (3)",
		} {
			db.Exec(hidden)
			m.Sync()
		}
	})
}

func TestAnExcludedColumnStaysOutUnderAnyName(t *testing.T) {
	t.Parallel()
	db := rig.NewMySQL(t, rig.SharedMariaDB(t), "CREATE TABLE t (id INT PRIMARY KEY, ssn TEXT); INSERT INTO t VALUES (1, 'secret')")
	m := setups.Direct.Mirror(t, db.Source())
	m.Once("--exclude-columns", "t.snn").MustFail(t, "t.snn")
	m.Flags = []string{"--exclude-columns", db.Name + ".t.ssn"}
	m.Once().MustSucceed(t)
	db.Exec("ALTER TABLE t RENAME COLUMN ssn TO tax; RENAME TABLE t TO u; INSERT INTO u VALUES (2, 'secret'); ALTER TABLE u MODIFY id BIGINT")
	m.Once().MustSucceed(t)
	m.MustHold("SELECT * FROM "+db.Name+".u ORDER BY 1", "1", "2")
	db.Exec("CREATE TABLE _u_new (id INT PRIMARY KEY, other TEXT) SELECT id, tax AS other FROM u; RENAME TABLE u TO _u_old, _u_new TO u")
	m.Once().MustFail(t, "may be there under another name")
	m.MustHold("SELECT * FROM "+db.Name+".u ORDER BY 1", "1", "2")
}

func TestVerifyNamesTheRows(t *testing.T) {
	t.Parallel()
	db := rig.NewMySQL(t, rig.SharedMySQL(t), "CREATE TABLE t (id INT PRIMARY KEY, f DOUBLE, v TEXT); INSERT INTO t VALUES (1, 1, 'a'), (2, 2, 'b'), (3, 3, 'c')")
	m := setups.Direct.Mirror(t, db.Source())
	m.Sync()
	db.Exec("SET sql_log_bin = 0; UPDATE t SET f = 1.5 WHERE id = 1; DELETE FROM t WHERE id = 2; INSERT INTO t VALUES (4, 4, 'd'); SET sql_log_bin = 1")
	report := m.Verify("--repair").MustSucceed(t).Stdout
	for _, finding := range []string{"row id=1 differs in f", "row id=2 is extra", "row id=4 is missing", "equal, rows: 3", "rows rewritten: 3\n"} {
		if !strings.Contains(report, finding) {
			t.Errorf("the report lacks %q:\n%s", finding, report)
		}
	}
	must(t, m.Compare())
	m.MustHold(`SELECT id, _change_type FROM `+db.Name+`."t$changes" WHERE _change_type <> 'S' ORDER BY 1, 2`, "1 D", "1 I", "2 D", "4 I")
	m.AwaitDescribed("the server has the binlog")
	m.Must("drop", "dropped mirror")
}

func TestATableThatMayNotBeReadKeepsItsMirror(t *testing.T) {
	onBoth(t, func(t *testing.T, server *peer.MySQL) {
		db := rig.NewMySQL(t, server, oneTable, "CREATE TABLE u (id INT PRIMARY KEY)")
		m := setups.Direct.Mirror(t, db.Source())
		m.Sync()
		db.Exec(strings.ReplaceAll("REVOKE SELECT ON *.* FROM @; GRANT SELECT ON u TO @; ALTER TABLE t MODIFY v BIGINT", "@", db.Name))
		m.Once().MustFail(t, "GRANT SELECT")
		m.MustHold("SELECT v FROM "+db.Name+".t", "1")
		db.Exec("GRANT SELECT ON t TO " + db.Name)
		m.Sync()
	})
}

func TestACreateThatDoesNothingSpoilsNoSnapshot(t *testing.T) {
	onBoth(t, func(t *testing.T, server *peer.MySQL) {
		db := rig.NewMySQL(t, server, oneTable)
		snap, err := open(t, db).Snapshot(t.Context(), func(name ddl.Name) bool { return name.Database == db.Name }, 3)
		must(t, err)
		defer snap.Close()
		db.Exec("CREATE TABLE IF NOT EXISTS t (id INT); CREATE TABLE IF NOT EXISTS u (id INT)")
		must(t, snap.Advance(t.Context()))
		if snap.Saw(ddl.Name{Database: db.Name, Table: "t"}) || !snap.Saw(ddl.Name{Database: db.Name, Table: "u"}) {
			t.Error("it has seen DDL on", snap.Named())
		}
	})
}

func TestDDLOnATemporaryTableLeavesItsNamesakeAlone(t *testing.T) {
	t.Parallel()
	db := rig.NewMySQL(t, rig.SharedMariaDB(t), oneTable)
	m := setups.Direct.Mirror(t, db.Source())
	m.Sync()
	for _, format := range []string{"ROW", "MIXED"} {
		for _, statement := range []string{"RENAME TABLE t TO u", "TRUNCATE t", "ALTER TABLE t DROP v"} {
			db.Session().Exec("SET binlog_format = '" + format + "'; CREATE TEMPORARY TABLE t (id INT PRIMARY KEY, v INT); " + statement)
		}
		m.Once().MustSucceed(t)
		must(t, m.CompareWhole())
	}
}
