//go:build interop

// Package bench measures Tailrace beside Debezium and the server's own limit, on
// the same data in one run. docs/reference/performance.md has the method and the figures.
package bench

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/e2e/internal/peer"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

var (
	rounds = flag.Int("rounds", 3, "how many times each figure is measured")
	scale  = flag.Float64("scale", 1, "a factor for the number of rows")
	alone  = flag.Bool("alone", false, "leave Debezium and the mirrors out")
)

func TestMain(m *testing.M) {
	peer.JVMOptions, rig.Patience, *rig.Remote = []string{"-Xmx2g"}, 10*time.Minute, true
	os.Exit(rig.Main(m))
}

// A sample is one measurement: events a second, microseconds of CPU for each, and peak MB.
type sample struct{ rate, cpu, peak float64 }

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// summary has the medians, but the highest peak.
func summary(samples []sample) (s sample) {
	var rates, cpus []float64
	for _, one := range samples {
		rates, cpus, s.peak = append(rates, one.rate), append(cpus, one.cpu), max(s.peak, one.peak)
	}
	if samples != nil {
		s.rate, s.cpu = median(rates), median(cpus)
	}
	return s
}

func (s sample) String() string {
	return fmt.Sprintf("%.0f/s, %.2f µs, %.0f MB", s.rate, s.cpu, s.peak)
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
