//go:build interop

package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

// BenchmarkSinkWithThousandsOfPartitions stores the same 500 MB from few
// partitions and from many, with every file open until nearly all is read.
func BenchmarkSinkWithThousandsOfPartitions(b *testing.B) {
	const records = 1_000_000
	broker, padding := rig.ApacheKafka(b), strings.Repeat("x", 480)
	var fewest float64
	for _, partitions := range []int32{4, 4000} {
		topic := rig.NewTopic(b, broker, rig.UniqueName(), partitions)
		for n := range int32(records) {
			topic.Client.Produce(b.Context(), &kgo.Record{Partition: n / 10 % partitions, Value: fmt.Appendf(nil, `{"n":%d,"v":%q}`, n, padding)}, nil)
		}
		if err := topic.Client.Flush(b.Context()); err != nil {
			b.Fatal(err)
		}
		worker := rig.NewCluster(b, broker).Start()
		sink := rig.NewSink(b, append(fixture.StampOffsets, "topics="+topic.Name, fmt.Sprint("flush.size=", records/partitions), "s3.compression.type=gzip")...)
		start := time.Now()
		sink.Put(worker.API)
		sink.AwaitCommitted(broker, topic.Name)
		elapsed, peak := time.Since(start), worker.PeakMiB()
		worker.Stop()
		fixture.MustHaveEachOffsetOnce(b, sink, broker, topic.Name)
		b.ReportMetric(records/elapsed.Seconds(), fmt.Sprint(partitions, "-records/s"))
		b.ReportMetric(peak, fmt.Sprint(partitions, "-peak-MiB"))
		if fewest == 0 {
			fewest = peak
		}
		b.ReportMetric(peak/fewest, "memory-ratio")
	}
	b.ReportMetric(0, "ns/op")
}
