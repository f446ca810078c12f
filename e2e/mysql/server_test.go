//go:build interop

package mysql

import (
	"errors"
	"net"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/peer"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
)

func TestWhatGoesWrongOnAServer(t *testing.T) {
	t.Parallel()
	for release, options := range map[string][]string{"8.4.2": withGTIDs, peer.MariaDB: nil} {
		t.Run(release, func(t *testing.T) {
			t.Parallel()
			server := rig.OwnMySQL(t, release, options...)
			t.Run("failover", func(t *testing.T) {
				failOver(t, server, rig.OwnMySQL(t, release, append(options, "--server-id=2", "--log-slave-updates", "--log-bin=other")...))
			})
			t.Run("refusals", func(t *testing.T) { refuse(t, server) })
			t.Run("rollbacks", func(t *testing.T) { sendOnlyCommittedRows(t, server) })
			t.Run("purge", func(t *testing.T) { purge(t, server) })
			t.Run("reset", func(t *testing.T) { reset(t, server) })
			if release == peer.MariaDB {
				t.Run("bad tables", func(t *testing.T) { recoverBesideBadTables(t, server) })
				t.Run("semisync", func(t *testing.T) { copyBesideAHeldCommit(t, server) })
			} else {
				for _, privilege := range []string{"RELOAD", "LOCK TABLES"} {
					t.Run("long query with "+privilege, func(t *testing.T) { snapshotBesideALongQuery(t, server, privilege) })
				}
			}
		})
	}
}

const oneTable = "CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 1)"

func failOver(t *testing.T, primary, replica *peer.MySQL) {
	host, port, _ := net.SplitHostPort(primary.Address)
	follow := "CHANGE REPLICATION SOURCE TO SOURCE_HOST = '" + host + "', SOURCE_PORT = " + port + ", SOURCE_USER = 'root', SOURCE_AUTO_POSITION = 1"
	if primary.Release == peer.MariaDB {
		follow = "CHANGE MASTER TO MASTER_HOST = '" + host + "', MASTER_PORT = " + port + ", MASTER_USER = 'root', MASTER_USE_GTID = slave_pos"
	}
	db := rig.NewMySQL(t, primary, oneTable)
	m := setups.Direct.Mirror(t, db.Source())
	m.Sync()
	db.Exec("INSERT INTO t VALUES (2, 2); ALTER TABLE t ADD w INT FIRST; UPDATE t SET w = 3")

	rig.NewMySQL(t, replica).Exec(follow, "START REPLICA")
	promoted := db.On(replica)
	rig.Eventually(t, func() error {
		if promoted.Try("SELECT w FROM t") != nil || promoted.Query("SELECT count(w) FROM t")[0][0] != "2" {
			return errors.New("the replica is behind")
		}
		return nil
	})
	promoted.Exec("STOP REPLICA; INSERT INTO t VALUES (4, 4, 4)")
	m.Source, m.SourceURL = promoted.Source(), promoted.URL()
	mustCopyNothing(t, m)
	must(t, m.Compare())
	m.Verify().MustSucceed(t)

	m.SourceURL = db.URL()
	m.Once().MustFail(t, "lacks transactions that have been read")

	moved := open(t, db)
	moved.Server = replica.Address // as when a name comes to mean another host
	if _, err := moved.Connect(t.Context()); err == nil || !strings.Contains(err.Error(), "now leads to") {
		t.Error("a session on another server gives", err)
	}
}

func open(t *testing.T, db *rig.MySQL) *binlog.Server {
	address, err := binlog.ParseURL(db.URL())
	must(t, err)
	server, err := binlog.Open(t.Context(), address)
	must(t, err)
	t.Cleanup(server.Close)
	return server
}

func refuse(t *testing.T, server *peer.MySQL) {
	db := rig.NewMySQL(t, server, oneTable)
	m := setups.Direct.Mirror(t, db.Source())
	faults := [][3]string{
		{"SET GLOBAL binlog_format = 'MIXED'", "binlog_format = 'ROW'", "SET GLOBAL binlog_format = 'ROW'"},
		{"SET GLOBAL binlog_row_image = 'MINIMAL'", "binlog_row_image = 'FULL'", "SET GLOBAL binlog_row_image = 'FULL'"},
		{"CREATE TABLE old (id INT) ENGINE = MyISAM", "ENGINE=InnoDB", "DROP TABLE old"},
		{"REVOKE REPLICATION SLAVE ON *.* FROM @", "GRANT REPLICATION SLAVE ON *.*", "GRANT REPLICATION SLAVE ON *.* TO @"},
		{"REVOKE REPLICATION CLIENT ON *.* FROM @", "GRANT REPLICATION CLIENT ON *.*", "GRANT REPLICATION CLIENT ON *.* TO @"},
		{"REVOKE SELECT ON *.* FROM @", "has SELECT on it", "GRANT SELECT ON *.* TO @"},
	}
	for _, fault := range faults {
		db.Exec(strings.ReplaceAll(fault[0], "@", db.Name))
		m.Once().MustFail(t, fault[1])
		if checked := rig.Run(t, "check", "--source", m.SourceURL); checked.Code != 1 || !strings.Contains(checked.Stdout, fault[1]) {
			t.Errorf("after %s, check says:\n%s", fault[0], checked.Stdout)
		}
		db.Exec(strings.ReplaceAll(fault[2], "@", db.Name))
	}
	if checked := rig.Run(t, "check", "--source", m.SourceURL).MustSucceed(t); !db.IsMariaDB() && !strings.Contains(checked.Stdout, "GRANT LOCK TABLES ON *.*") {
		t.Errorf("check does not warn that the user may not lock tables:\n%s", checked.Stdout)
	}
	if wrong := rig.Run(t, "mirror", "run", "--once", "--target", m.Target, "--source", strings.Replace(m.SourceURL, "@", "x@", 1)); strings.Contains(wrong.Stderr, "hunter2") {
		t.Error(wrong.Stderr)
	} else {
		wrong.MustFail(t, "correct the user and the password")
	}

	m.Sync()
	for setting, remedy := range map[string]string{"binlog_format = 'STATEMENT'": "binlog_format=ROW", "binlog_row_image = 'MINIMAL'": "binlog_row_image=FULL"} {
		db.Session().Exec("SET " + setting + "; UPDATE t SET v = v + 1")
		m.Once().MustFail(t, remedy)
		m.Sync("--recopy")
	}
}

// MySQL makes its own authority and certificates, which name no host.
func TestTLS(t *testing.T) {
	t.Parallel()
	db := rig.NewMySQL(t, rig.SharedMySQL(t), oneTable)
	db.Exec("ALTER USER " + db.Name + " REQUIRE X509")
	dir := db.Query("SELECT @@datadir")[0][0]
	identity := "&ssl-cert=" + dir + "client-cert.pem&ssl-key=" + dir + "client-key.pem"
	for options, want := range map[string]string{
		"ssl-mode=disabled":             "refused the connection",
		"ssl-mode=required":             "refused the connection",
		"ssl-mode=verify_ca" + identity: "no TLS with the server",
		"ssl-mode=verify_identity&ssl-ca=" + dir + "ca.pem" + identity: "no TLS with the server",
	} {
		rig.Run(t, "mirror", "run", "--once", "--target", "duckdb://"+t.TempDir()+"/m.duckdb", "--source", db.URL()+"?"+options).MustFail(t, want)
	}
	m := setups.Direct.Mirror(t, db.Source())
	m.SourceURL += "?ssl-ca=" + dir + "ca.pem" + identity
	m.Sync()
	db.Exec("INSERT INTO t VALUES (2, 2)")
	m.Sync()
}

func purge(t *testing.T, server *peer.MySQL) {
	db := rig.NewMySQL(t, server, oneTable)
	m, worker := setups.Direct.Mirror(t, db.Source()), plainCapture(t, db).Tailrace()
	m.Sync()
	worker.Start().Stop()
	db.Exec("INSERT INTO t VALUES (2, 2)")
	purgeAll(t, db)
	m.Once().MustFail(t, "binlog_expire_logs_seconds", "--recopy")
	m.Sync("--on-gap", "recopy")
	worker.Launch().Wait().MustFail(t, "snapshot.mode=when_needed")
	worker.Set("snapshot.mode=when_needed")
	worker.Start().Stop()
	mustHaveRows(t, worker.Capture, `{"id":1,"v":1}`, `{"id":1,"v":1}`, `{"id":2,"v":2}`)
}

func purgeAll(t *testing.T, db *rig.MySQL) {
	db.Exec("FLUSH BINARY LOGS")
	rig.Eventually(t, func() error {
		files := db.Query("SHOW BINARY LOGS")
		db.Exec("PURGE BINARY LOGS TO '" + files[len(files)-1][0] + "'")
		if len(files) > 1 {
			return errors.New("a file is still in use")
		}
		return nil
	})
}

func reset(t *testing.T, server *peer.MySQL) {
	db, forget, executed := rig.NewMySQL(t, server, oneTable), "RESET BINARY LOGS AND GTIDS", "@@global.gtid_executed"
	if db.IsMariaDB() {
		forget, executed = "RESET MASTER", "@@gtid_binlog_pos"
	}
	db.Exec(forget)
	reader := open(t, db)
	start, err := reader.End(t.Context()) // which has no GTIDs
	must(t, err)
	db.Exec("INSERT INTO t VALUES (2, 2); FLUSH BINARY LOGS; INSERT INTO t VALUES (3, 3)")
	end, err := reader.End(t.Context())
	must(t, err)
	stream, err := reader.Follow(t.Context(), start, binlog.StreamOptions{})
	must(t, err)
	defer stream.Close()
	for err == nil && stream.Reached() < end.LSN() {
		_, err = stream.Next(t.Context())
	}
	if want := db.Query("SELECT " + executed)[0][0]; err != nil || stream.Position().GTIDs != want {
		t.Errorf("a new file has brought the GTIDs %q, want %q: %v", stream.Position().GTIDs, want, err)
	}

	m := setups.Direct.Mirror(t, db.Source())
	m.Sync()
	db.Exec(forget, "UPDATE t SET v = 7 WHERE id = 1; UPDATE t SET v = 8 WHERE id = 2") // under the GTIDs that have been read
	m.Once().MustFail(t, "a reset")
}

// The commit is in the binlog, and no snapshot sees it until the server gives up on a replica's answer.
func copyBesideAHeldCommit(t *testing.T, server *peer.MySQL) {
	db := rig.NewMySQL(t, server, oneTable)
	m, writer, committed := setups.Direct.Mirror(t, db.Source()), db.Session(), make(chan error)
	m.Sync()
	db.Exec("ALTER TABLE t MODIFY v BIGINT", "SET GLOBAL rpl_semi_sync_master_wait_point = AFTER_SYNC, GLOBAL rpl_semi_sync_master_timeout = 3000, GLOBAL rpl_semi_sync_master_enabled = ON")
	go func() { committed <- writer.Try("INSERT INTO t VALUES (2, 2)") }()
	m.Once().MustSucceed(t)
	must(t, <-committed)
	m.Sync()

	process := m.Start()
	process.AwaitOutput("msg=streaming")
	db.Exec("INSERT INTO t VALUES (3, 3)")
	m.AwaitEqual()
	for _, counter := range db.Query("SHOW STATUS WHERE variable_name IN ('Rpl_semi_sync_master_clients', 'Rpl_semi_sync_master_yes_tx')") {
		if counter[1] != "0" {
			t.Error("the mirror counts as a semi-synchronous replica:", counter)
		}
	}
	process.Stop()
}
