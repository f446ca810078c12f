//go:build interop

package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

var targets = []rig.Setup{{Name: "duckdb", Target: rig.DuckDB}, {Name: "iceberg", Target: rig.LakeInFolder}}

// BenchmarkThroughput has the limit and the products take turns, round after round.
func BenchmarkThroughput(b *testing.B) {
	for _, w := range workloads {
		b.Run(w.name, w.scaled().compare)
	}
}

func (w workload) compare(b *testing.B) {
	source, peered := w.newSource(b), !*alone && w.converter != "avro"
	mirrors := w.prepareMirrors(b, source)
	w.fill(b, source)
	if peered {
		w.measure(b, source, debezium) // to warm its JIT, and the broker's
	}
	samples := map[string][]sample{}
	for round := range *rounds {
		samples["limit"] = append(samples["limit"], w.limit(source))
		samples["tailrace"] = append(samples["tailrace"], w.measure(b, source, tailrace))
		if peered {
			samples["debezium"] = append(samples["debezium"], w.measure(b, source, debezium))
		}
		for name, each := range mirrors {
			samples[name] = append(samples[name], w.measureMirror(b, each[round]))
		}
	}
	ours, theirs := summary(samples["tailrace"]), summary(samples["debezium"])
	b.Logf("Tailrace %s; Debezium %s; limit %.0f/s", ours, theirs, summary(samples["limit"]).rate)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours.rate/summary(samples["limit"]).rate, "of-limit")
	for name := range mirrors {
		b.Logf("into %s %.0f/s", name, summary(samples[name]).rate)
	}
	if peered {
		b.ReportMetric(ours.rate/theirs.rate, "×-rate")
		b.ReportMetric(theirs.cpu/ours.cpu, "×-less-cpu")
		for name := range mirrors {
			b.ReportMetric(summary(samples[name]).rate/theirs.rate, "×-rate-into-"+name)
		}
	}
}

// prepareMirrors returns one for each target and round. For a stream, each has copied the empty table.
func (w workload) prepareMirrors(b *testing.B, source *rig.Source) map[string][]*rig.Mirror {
	mirrors := map[string][]*rig.Mirror{}
	for _, target := range targets {
		for round := 0; w.mirrors && !*alone && round < *rounds; round++ {
			m := newMirror(b, target, source)
			mirrors[target.Name] = append(mirrors[target.Name], m)
			if w.perCommit > 0 {
				m.Once().MustSucceed(b)
			}
		}
	}
	return mirrors
}

func newMirror(b *testing.B, target rig.Setup, source *rig.Source) *rig.Mirror {
	m := target.Mirror(b, source)
	m.Flags = []string{"--publication", "bench", "--refresh-interval", "1m"}
	return m
}

// measureMirror times a whole run, with its start and its exit.
func (w workload) measureMirror(b *testing.B, m *rig.Mirror) sample {
	start := time.Now()
	m.Once().MustSucceed(b)
	s := sample{rate: float64(w.rows) / time.Since(start).Seconds()}
	m.MustHold("SELECT count(DISTINCT id) FROM public.t", fmt.Sprint(w.rows))
	return s
}
