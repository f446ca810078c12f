//go:build interop

package bench

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

// BenchmarkVerifyTenMillionRows finds one changed, one missing and one extra row while
// writes go on. It is timed against the first copy of the same table.
func BenchmarkVerifyTenMillionRows(b *testing.B) {
	defer func(was time.Duration) { rig.Patience = was }(rig.Patience)
	rig.Patience = 20 * time.Minute
	source := rig.NewSource(b, `CREATE TABLE t AS SELECT i::bigint AS id, i % 1000 AS n, md5(i::text) AS label, now() + i * interval '1 ms' AS at FROM generate_series(1, 10000000) i`,
		"ALTER TABLE t ADD PRIMARY KEY (id)")
	m, start := setups.Direct.Mirror(b, source), time.Now()
	m.Once().MustSucceed(b)
	copying := time.Since(start)
	m.Tamper("UPDATE public.t SET n = n + 1 WHERE id = 7654321", "DELETE FROM public.t WHERE id = 1234567", "INSERT INTO public.t (id) VALUES (0)")
	defer fixture.KeepWriting(b, source, "UPDATE t SET n = n + 1 WHERE id = 1 + %d")()
	process := m.Start("--refresh-interval", "10s")
	m.AwaitDescribed("state running")

	start = time.Now()
	report, rest, _ := strings.Cut(m.Verify().Stdout, "tables: 1, rows fetched: ")
	elapsed, fetched := time.Since(start), 0.0
	if _, err := fmt.Sscan(rest, &fetched); err != nil || report != "public.t: NOT equal\n  row id=0 is extra\n  row id=1234567 is missing\n  row id=7654321 differs in n\n" {
		b.Fatal(report, err)
	}
	process.Stop()
	b.ReportMetric(elapsed.Seconds(), "verify-s")
	b.ReportMetric(elapsed.Seconds()/copying.Seconds(), "of-copy")
	b.ReportMetric(fetched, "rows-fetched")
}

// BenchmarkVerifyShapedMillionRows times verify of unbounded numerics as numbers, and of a filtered table, against the
// same table with its numerics as text.
func BenchmarkVerifyShapedMillionRows(b *testing.B) {
	defer func(was time.Duration) { rig.Patience = was }(rig.Patience)
	rig.Patience = 10 * time.Minute
	source := rig.NewSource(b, `CREATE TABLE t AS SELECT i::bigint AS id, round(i / 7.0, i % 4) AS amount, md5(i::text) AS label FROM generate_series(1, 1000000) i`,
		"ALTER TABLE t ADD PRIMARY KEY (id); ALTER TABLE t REPLICA IDENTITY FULL", "VACUUM t")
	verify := func(flags ...string) float64 {
		m := setups.Direct.Mirror(b, source.Under(rig.UniqueName()))
		m.Flags = slices.Concat(flags, []string{"--name", m.Source.Name})
		m.Once().MustSucceed(b)
		start := time.Now()
		if report := m.Verify().MustSucceed(b).Stdout; !strings.HasSuffix(report, "rows fetched: 0\n") {
			b.Fatal(report)
		}
		return time.Since(start).Seconds()
	}
	text := verify("--unbounded-numeric", "text")
	b.ReportMetric(text, "text-s")
	b.ReportMetric(verify()/text, "numbers-of-text")
	b.ReportMetric(verify("--row-filter", "public.t: id > 0")/text, "filtered-of-text")
}
