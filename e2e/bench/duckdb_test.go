//go:build interop

package bench

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

// BenchmarkManyTables mirrors 5,000 tables of one row into DuckDB, in three whole runs: the snapshot, a transaction that
// updates every table, and a restart. It reports each run's peak memory as a share of the default limit.
func BenchmarkManyTables(b *testing.B) {
	tables := int(5000 * *scale)
	limit := 1000 + 0.064*float64(2*tables) // MB
	source := rig.NewSource(b)
	for i := range tables {
		source.Exec(fmt.Sprintf("CREATE TABLE t%d (id bigint PRIMARY KEY, v text); INSERT INTO t%[1]d VALUES (1, 'old')", i))
	}
	m := targets[0].Mirror(b, source)
	run := func(name string) {
		cpu, peak := m.Start("--once", "--refresh-interval", "1m").Usage()
		file, err := os.Stat(strings.TrimPrefix(m.Target, "duckdb://"))
		must(b, err)
		b.Logf("%s: %.0f MB resident, %.0f s of CPU, a file of %d MB", name, peak, cpu.Seconds(), file.Size()/1e6)
		b.ReportMetric(peak/limit, "of-limit-"+name)
	}
	run("snapshot")
	source.Exec(fmt.Sprintf("DO $$ BEGIN FOR i IN 0..%d LOOP EXECUTE format('UPDATE t%%s SET v = %%L', i, md5(i::text)); END LOOP; END $$", tables-1))
	run("update")
	run("restart")
	for _, i := range []int{0, tables / 2, tables - 1} {
		m.MustHold(fmt.Sprintf("SELECT v FROM public.t%d$live", i), source.Value(fmt.Sprint("SELECT v FROM t", i)))
	}
	b.ReportMetric(0, "ns/op")
}

// BenchmarkFirstSnapshotIntoDuckDB compares a whole run with a COPY of the same table to a client that discards it.
func BenchmarkFirstSnapshotIntoDuckDB(b *testing.B) {
	w := workload{shape: narrow, rows: 3_000_000}.scaled()
	source := w.newSource(b)
	w.fill(b, source)
	conn, err := pgconn.Connect(b.Context(), source.URL)
	must(b, err)
	defer conn.Close(b.Context())
	var limits, runs []sample
	for range *rounds {
		start := time.Now()
		_, err := conn.CopyTo(b.Context(), io.Discard, "COPY t TO STDOUT")
		must(b, err)
		limits = append(limits, sample{rate: float64(w.rows) / time.Since(start).Seconds()})

		m, start := newMirror(b, targets[0], source), time.Now()
		cpu, peak := m.Start("--once").Usage()
		runs = append(runs, sample{float64(w.rows) / time.Since(start).Seconds(), float64(cpu.Microseconds()) / float64(w.rows), peak})
		m.MustHold("SELECT count(DISTINCT id) FROM public.t", fmt.Sprint(w.rows))
	}
	b.Logf("Tailrace %s; limit %.0f/s", summary(runs), summary(limits).rate)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(summary(runs).rate/summary(limits).rate, "of-limit")
}
