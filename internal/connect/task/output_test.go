package task

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/connect/group"
	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/internal/metrics"
)

type unwatched struct{}

func (unwatched) Started()              {}
func (unwatched) Alive()                {}
func (unwatched) Stored()               {}
func (unwatched) Uses(string)           {}
func (unwatched) Meter() *metrics.Meter { return metrics.New(metrics.Source, "", 0, 0) }

// hotPath returns what takes one change through the encoder, the converters and the producer.
func hotPath(t testing.TB, config string) (send func()) {
	ctx := context.Background()
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.AllowAutoTopicCreation())
	must(err)
	t.Cleanup(cluster.Close)
	c, report := newConnector("bootstrap.servers="+cluster.ListenAddrs()[0]+" offset.storage.file.filename="+filepath.Join(t.TempDir(), "offsets"),
		"topic.prefix=p producer.override.compression.type=lz4 "+config)
	must(report.Err())
	must(c.host.Open(ctx))
	t.Cleanup(c.host.Close)
	out, err := c.openOutput(ctx, group.NewLease(), unwatched{})
	must(err)
	t.Cleanup(out.close)

	emitter := debezium.NewEmitter(c.source.(debezium.Configured).Settings(), plugin.Task{Output: out, FillsDefaults: true, Meter: unwatched{}.Meter(), Logger: c.log}, "postgresql", "d")
	table, err := emitter.Table(envelope.Table{Schema: "public", Name: "t", Key: []int{0}, Columns: []envelope.Column{
		{Name: "id", Type: envelope.Type{Kind: envelope.Int64}}, {Name: "label", Type: envelope.Type{Kind: envelope.Text}},
	}}, make([]debezium.Declaration, 2))
	must(err)
	change := &envelope.Change{Table: table.Table, Op: envelope.Create, After: envelope.Row{
		{State: envelope.Present, Text: []byte("1")}, {State: envelope.Present, Text: []byte("a label")},
	}}
	return func() {
		change.Origin.LSN++
		must(emitter.Change(ctx, table, change))
	}
}

var jsonForms = map[string]string{"schemas": "", "plain": "value.converter=Json value.converter.schemas.enable=false"}

// The average is rounded down, and includes the broker's allocations and those of the first pooled records.
func TestARowReachesKafkaWithoutAnAllocation(t *testing.T) {
	for name, config := range jsonForms {
		if allocations := testing.AllocsPerRun(200_000, hotPath(t, config)); allocations > 0 {
			t.Errorf("%s: %v allocations a row", name, allocations)
		}
	}
}

func BenchmarkRowToKafka(b *testing.B) {
	for name, config := range jsonForms {
		b.Run(name, func(b *testing.B) {
			send := hotPath(b, config)
			for b.ReportAllocs(); b.Loop(); {
				send()
			}
		})
	}
}
