package kafka

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

func valueOf(n int) []byte {
	sizes := []int{0, 1, 100, 100, 100, 3000, recordRoom, recordRoom + 1, slabBytes + 1}
	size := rand.New(rand.NewPCG(uint64(n), 0)).IntN(len(sizes) * 20)
	if size >= len(sizes) {
		return fmt.Append(nil, n)
	}
	return bytes.Repeat([]byte{byte(n)}, sizes[size])
}

func TestPooledRecordsArriveAsTheyWereSent(t *testing.T) {
	const count = 100_000
	cluster := kfake.MustCluster(kfake.NumBrokers(2), kfake.SeedTopics(3, "t"))
	defer cluster.Close()
	client, err := Dial(t.Context(), cluster.ListenAddrs(), LZ4(), kgo.MaxBufferedRecords(BufferedRecords), kgo.ConsumeTopics("t"))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	var acknowledged atomic.Int32
	pool := NewRecordPool(func(_ *kgo.Record, err error) {
		if err == nil {
			acknowledged.Add(1)
		}
	})
	for n := range count {
		pool.Get().Clone([]byte("a record that a transform drops"))
		if n == count/2 { // The rest is sent as if a slow partition held every slab.
			pool.inUse.Add(maxSlabs)
		}
		r := pool.Get()
		r.Topic, r.Key, r.Value = "t", r.Clone(fmt.Append(nil, n)), r.Clone(valueOf(n))
		r.AddHeaders(kgo.RecordHeader{Key: "h", Value: r.Clone(r.Key)})
		r.Send(t.Context(), client)
	}
	if err := client.Flush(t.Context()); err != nil || acknowledged.Load() != count || pool.inUse.Load() != maxSlabs {
		t.Fatalf("%d records are acknowledged, and %d slabs are in use: %v", acknowledged.Load(), pool.inUse.Load()-maxSlabs, err)
	}
	for seen := map[int]bool{}; len(seen) < count; {
		for r := range client.PollFetches(t.Context()).RecordsAll() {
			var n int
			_, _ = fmt.Sscan(string(r.Key), &n)
			if seen[n] || r.Value == nil || !bytes.Equal(r.Value, valueOf(n)) || len(r.Headers) != 1 || !bytes.Equal(r.Headers[0].Value, r.Key) {
				t.Fatalf("record %s is altered or repeated", r.Key)
			}
			seen[n] = true
		}
	}
}
