//go:build interop

package mysql

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/peer"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/scenario"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

func TestEveryValue(t *testing.T) {
	onBoth(t, func(t *testing.T, server *peer.MySQL) {
		for _, setup := range setups.Fewer([]rig.Setup{setups.Direct, throughKafka, lake, setups.Emulated}, []rig.Setup{throughKafka, lake}) {
			t.Run(setup.Name, func(t *testing.T) { mirrorEveryValue(t, server, setup) })
		}
	})
}

func TestEveryValueUnderOtherEncodings(t *testing.T) {
	onBoth(t, func(t *testing.T, server *peer.MySQL) {
		avro := []string{"--topic-format", "avro", "--schema-registry-url=" + rig.InProcessRegistry(t)}
		lossy := []string{"--decimal-handling-mode", "double", "--time-precision-mode", "connect"}
		encodings := [][]string{slices.Concat(avro, lossy), avro, append([]string{"--topic-format", "connect-json"}, lossy...)}
		for _, flags := range setups.Fewer(encodings, encodings[:1]) {
			mirrorEveryValue(t, server, throughKafka, flags...)
		}
	})
}

func TestATimeModeOfPostgresIsRefused(t *testing.T) {
	t.Parallel()
	m := throughKafka.Mirror(t, rig.NewMySQL(t, rig.SharedMariaDB(t), "CREATE TABLE t (id INT PRIMARY KEY)").Source())
	if result := m.Once("--time-precision-mode", "isostring"); result.Code == 0 || !strings.Contains(result.Stderr, "adaptive_time_microseconds or connect") {
		t.Errorf("%+v", result)
	}
}

// Each row comes once by the copy, and once by the binlog.
func mirrorEveryValue(t *testing.T, server *peer.MySQL, setup rig.Setup, flags ...string) {
	own := "testdata/values.mysql"
	if server.Release == peer.MariaDB {
		own = "testdata/values.mariadb"
	}
	db := rig.NewMySQL(t, server, scenario.Load(t, "testdata")[1].Setup, read(t, "testdata/values.both"), read(t, own))
	m := setup.Mirror(t, db.Source())
	m.Flags = flags
	m.Sync()
	for _, table := range db.Query("SHOW TABLES") {
		db.Exec("UPDATE " + table[0] + " SET id = id + 100")
	}
	if log := m.Once().MustSucceed(t).Stderr; strings.Contains(log, "copied") {
		t.Errorf("the rows did not come by the binlog:\n%s", log)
	}
	must(t, m.Compare())
	// No row is fetched only if the binlog's text is the server's, byte for byte.
	registry := slices.DeleteFunc(slices.Clone(flags), func(flag string) bool { return !strings.HasPrefix(flag, "--schema-registry-url") })
	if report := m.Verify(registry...).MustSucceed(t).Stdout; !m.InSnowflake() && !strings.Contains(report, "rows fetched: 0") {
		t.Error(report)
	}
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func TestOtherServersAndLayoutsOfTheBinlog(t *testing.T) {
	t.Parallel()
	all := map[string][]string{
		peer.MariaDB: {"--log-bin-compress=ON", "--log-bin-compress-min-len=10", "--binlog-checksum=NONE", "--lower-case-table-names=1", "--max-binlog-size=4096"},
		"8.0.33":     {"--binlog-transaction-compression=ON", "--binlog-rows-query-log-events=ON", "--max-binlog-size=4096"},
	}
	if !testing.Short() {
		all["9.6.0"] = []string{"--binlog-row-metadata=FULL"}
	}
	for release, options := range all {
		t.Run(release, func(t *testing.T) {
			t.Parallel()
			server := rig.OwnMySQL(t, release, options...)
			mirrorEveryValue(t, server, setups.Direct)
			playMix(t, server, setups.Direct, 100)
		})
	}
}

func TestAValueWithNoPlaceQuarantinesItsTable(t *testing.T) {
	onBoth(t, func(t *testing.T, server *peer.MySQL) {
		db := rig.NewMySQL(t, server, "CREATE TABLE t (id INT PRIMARY KEY, d DATE, c VARCHAR(9) CHARACTER SET cp1251); CREATE TABLE other (id INT PRIMARY KEY)")
		m := setups.Direct.Mirror(t, db.Source())
		m.Sync()
		db.Exec("INSERT INTO t VALUES (1, NULL, NULL), (7, '2020-02-00', NULL); INSERT INTO other VALUES (1)")
		m.Once().MustFail(t, "key id=7", "column d holds 2020-02-00")
		must(t, m.Compare(db.Name+".other"))
		m.MustHold("SELECT count(*) FROM "+db.Name+".t", "0")
		db.Exec("UPDATE t SET d = NULL, c = 0x98 WHERE id = 7")
		m.Once().MustFail(t, "key id=7", "no character of cp1251")
		db.Exec("UPDATE t SET c = 'Ж'")
		m.Sync()
	})
}
