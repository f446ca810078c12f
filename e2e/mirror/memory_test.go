package mirror

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

// megabyte is an expression for a text of that size, which does not compress.
const megabyte = "(SELECT string_agg(md5(random()::text), '') FROM generate_series(1, 32768))"

// countUp adds 1 to n so many times, in one transaction.
func countUp(times int) string {
	return fmt.Sprintf("DO $$ BEGIN FOR i IN 1..%d LOOP UPDATE t SET n = n + 1; END LOOP; END $$", times)
}

func TestUpdatesBesideALargeValueFitTheDefaultMemoryLimit(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, "CREATE TABLE t (id int PRIMARY KEY, n int, body text)", "INSERT INTO t VALUES (1, 0, "+megabyte+")")
	m := setups.Direct.Mirror(t, source)
	m.Sync()
	first := source.Value("SELECT md5(body) FROM t")

	process := m.Start("--refresh-interval", "1h")
	process.AwaitOutput("streaming")
	source.Exec(countUp(3000))
	rig.Eventually(t, func() error { return m.CompareLive() })
	process.Stop()

	// The second value is sent in the batch of the updates that leave it out.
	source.Exec("UPDATE t SET body = " + megabyte + "; UPDATE t SET id = 2; " + countUp(3000))
	m.Sync()
	second := source.Value("SELECT md5(body) FROM t")
	m.MustHold("SELECT COUNT(*), MIN(strlen(body)), COUNT(DISTINCT n) FROM public.t$changes WHERE _change_type = 'I'", "6002 1048576 6000")
	m.MustHold("SELECT id, n, md5(body) FROM public.t$changes WHERE _change_type = 'I' AND n IN (1, 3000, 6000) ORDER BY _commit_lsn, _lsn",
		"1 1 "+first, "1 3000 "+first, "1 3000 "+second, "2 3000 "+second, "2 6000 "+second)
}

func TestALakeIsReadAfterManyUpdatesBesideALargeValue(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, "CREATE TABLE t (id int PRIMARY KEY, n int, body text)", "INSERT INTO t VALUES (1, 0, "+megabyte+")")
	m := setups.IcebergFolder.Mirror(t, source)
	m.Sync()
	source.Exec(countUp(15000), "UPDATE t SET id = 2", countUp(15000))
	m.Sync()
	m.Verify().MustSucceed(t)
}

// Postgres then sends the value with each update, and $changes has it in the old row and in the new.
func TestUpdatesOfALargeRowUnderFullIdentityRaiseTheMemoryLimit(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, "CREATE TABLE t (id int PRIMARY KEY, n int, body text); ALTER TABLE t REPLICA IDENTITY FULL",
		"INSERT INTO t VALUES (1, 0, repeat('0123456789abcdef', 65536))")
	m := setups.Direct.Mirror(t, source)
	m.Sync()
	source.Exec(countUp(600))
	m.Sync()
	source.Exec(countUp(1))
	m.Sync()
	m.MustHold("SELECT COUNT(*), COUNT(DISTINCT n) FROM public.t$changes WHERE _is_update", "601 601")
}

func TestUpdateOfManyRowsWithLargeValuesFitsTheDefaultMemoryLimit(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, toastTable, "INSERT INTO t SELECT i, 0, repeat(md5(i::text), 2000) FROM generate_series(1, 5000) i")
	m := setups.Direct.Mirror(t, source)
	m.Once().MustSucceed(t)
	source.Exec("UPDATE t SET n = 1")
	m.Once().MustSucceed(t)
	m.MustHold("SELECT COUNT(*) FROM public.t WHERE n = 1 AND a = repeat(md5(id::VARCHAR), 2000)", "5000")
}

func TestUpdateOfAWideTableFitsTheDefaultMemoryLimit(t *testing.T) {
	setups.OnNone(t)
	for name, key := range map[string]string{"key": "PRIMARY KEY", "no key": ""} {
		t.Run(name, func(t *testing.T) {
			var columns strings.Builder
			for i := range 1497 {
				fmt.Fprintf(&columns, ", c%d text DEFAULT 'a'", i)
			}
			source := rig.NewSource(t, "CREATE TABLE t (id int "+key+", n int, body text"+columns.String()+"); ALTER TABLE t ALTER body SET STORAGE EXTERNAL",
				"INSERT INTO t SELECT i, 0, repeat('x', 9000) || i FROM generate_series(1, 99) i")
			if key == "" {
				source.Exec("ALTER TABLE t REPLICA IDENTITY FULL; INSERT INTO t (id, n) VALUES (0, 0), (0, 0), (0, 0)")
			}
			m := setups.Direct.Mirror(t, source)
			m.Once().MustSucceed(t)
			process := m.Start("--refresh-interval", "1h")
			process.AwaitOutput("streaming")
			source.Exec("UPDATE t SET n = id WHERE id > 0; DELETE FROM t WHERE ctid = (SELECT min(ctid) FROM t WHERE id = 0)")
			m.AwaitRows("SELECT SUM(n) FROM public.t$live", "4950")
			if err := m.CompareLive(); err != nil {
				t.Error(err)
			}
			process.Stop()
			m.Sync()
			m.MustHold("SELECT SUM(n), MIN(strlen(body)) FROM public.t$changes WHERE _is_update", "4950 9001")
		})
	}
}

// From the first update on, $changes is a view of a table that stores each large value once.
func TestLargeValuesInChangesFollowSchemaChanges(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, toastTable, "INSERT INTO t VALUES (1, 0, repeat('a', 40000), repeat('b', 50000)::bytea), (2, 0, repeat('c', 60000), 'd')")
	m := setups.Direct.Mirror(t, source)
	m.Sync()
	source.Exec("UPDATE t SET n = 1", "UPDATE t SET b = repeat('e', 70000)::bytea WHERE id = 1", "UPDATE t SET n = 2 WHERE id = 1")
	m.Sync()
	source.Exec("ALTER TABLE t RENAME a TO body; ALTER TABLE t ADD d int DEFAULT 7; CREATE SCHEMA s; ALTER TABLE t SET SCHEMA s", "UPDATE s.t SET n = 3 WHERE id = 2")
	m.Sync()
	source.Exec("ALTER TABLE s.t DROP b")
	m.Sync()
	const sizes, ofUpdates = "SELECT id, n, d, strlen(body), octet_length(b) FROM ", " WHERE _is_update" + inOrderOfChange
	want := []string{"1 1 7 40000 50000", "2 1 7 60000 1", "1 1 7 40000 70000", "1 2 7 40000 70000", "2 3 7 60000 1"}
	m.MustHold(sizes+"s.t$changes"+ofUpdates, want...)
	m.MustHold("SELECT COUNT(*) FROM s.t$raw$changes WHERE _change_type IS NULL", "4")

	source.Exec("DROP TABLE s.t; CREATE TABLE s.t (id int PRIMARY KEY, body text)")
	m.Sync("--changes-retention", "30d")
	m.MustHold(sizes+retiredName(t, m, "s.t", "$changes")+ofUpdates, want...)

	m.Tamper("UPDATE s.t$raw$changes SET _commit_time = _commit_time - INTERVAL 31 DAYS")
	m.Once("--changes-retention", "30d", "--exclude-columns", "s.t.body").MustSucceed(t)
	m.MustHold("SELECT COUNT(*) FROM s.t$raw$changes", "0")
	m.MustHold("SELECT COUNT(body), COUNT(b) > 0 FROM "+retiredName(t, m, "s.t", "$raw$changes"), "0 true")
	m.Do("drop", "--delete-data").MustSucceed(t)
	m.MustHold("SELECT table_name FROM information_schema.tables")
}

func TestExcludingALargeColumnLeavesOnlyChanges(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, toastTable, "INSERT INTO t VALUES (1, 0, repeat('a', 40000), repeat('b', 50000)::bytea)")
	m := setups.Direct.Mirror(t, source)
	m.Sync()
	source.Exec("UPDATE t SET n = 1")
	m.Sync()
	m.Once("--exclude-columns", "t.a").MustSucceed(t)
	m.MustHold("SELECT octet_length(b) FROM public.t$raw$changes WHERE _change_type IS NULL", "50000")
	m.MustHold("SELECT octet_length(b) FROM public.t$changes WHERE _is_update", "50000")
	m.Once("--exclude-columns", "t.a,t.b").MustSucceed(t)
	m.MustHold("SELECT _change_type, id FROM public.t$changes"+inOrderOfChange, "S 1", "D 1", "I 1")
}

// BenchmarkUpdatesBesideALargeValue gives the peak memory of a DuckDB mirror for one
// transaction that updates an integer beside an unchanged megabyte, and for ten times the updates.
func BenchmarkUpdatesBesideALargeValue(b *testing.B) {
	var peaks []float64
	for _, updates := range []int{3000, 30000} {
		source := rig.NewSource(b, "CREATE TABLE t (id int PRIMARY KEY, n int, body text)", "INSERT INTO t VALUES (1, 0, "+megabyte+")")
		m := setups.Direct.Mirror(b, source)
		m.Sync()
		process := m.Start()
		process.AwaitOutput("streaming")
		source.Exec(countUp(updates))
		m.AwaitRows("SELECT n FROM public.t", fmt.Sprint(updates))
		peaks = append(peaks, process.PeakMiB())
		process.Stop()
		b.ReportMetric(peaks[len(peaks)-1], fmt.Sprint(updates, "-peak-MiB"))
	}
	b.ReportMetric(peaks[1]/peaks[0], "memory-ratio")
	b.ReportMetric(0, "ns/op")
}
