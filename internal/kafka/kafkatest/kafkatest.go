// Package kafkatest has an in-process broker that does what Redpanda's source does differently from Kafka. It is a
// stand-in, which has not been compared with a running Redpanda.
package kafkatest

import (
	"context"
	"encoding/binary"
	"hash/crc32"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/tailrace-cdc/tailrace/internal/kafka"
)

// Broker is a cluster that lasts as long as a test. It creates no topic on first use.
type Broker struct {
	*kfake.Cluster
	t testing.TB
	// Address says how to reach it, and Client is a client that writes to the partition that each record names.
	Address kafka.Cluster
	Client  *kgo.Client
}

// Start starts a cluster of one broker, unless the options say otherwise.
func Start(t testing.TB, opts ...kfake.Opt) *Broker {
	t.Helper()
	cluster, err := kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(1), kfake.DefaultNumPartitions(1)}, opts...)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	b := &Broker{Cluster: cluster, t: t, Address: kafka.Cluster{Seeds: cluster.ListenAddrs()}}
	if b.Client, err = b.Address.Dial(t.Context(), kgo.RecordPartitioner(kgo.ManualPartitioner())); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Client.Close)
	return b
}

// WithoutTopicIDs limits a broker to requests that have neither topic ids nor fetch sessions.
func WithoutTopicIDs() kfake.Opt {
	const lastWithoutSessions = 6
	versions := kversion.V2_4_0()
	versions.SetMaxKeyVersion(kmsg.Fetch.Int16(), lastWithoutSessions)
	return kfake.MaxVersions(versions)
}

// Write appends a record to a topic's first partition.
func (b *Broker) Write(topic, key, value string) {
	b.t.Helper()
	if err := b.Client.ProduceSync(b.t.Context(), &kgo.Record{Topic: topic, Key: []byte(key), Value: []byte(value)}).FirstErr(); err != nil {
		b.t.Fatal(err)
	}
}

// EndWithEmptyBatch gives a topic's first partition one more offset, whose record compaction has removed. The broker must
// be WithoutTopicIDs, and must take no more records and have no other topic in use.
func (b *Broker) EndWithEmptyBatch(topic string) {
	last := b.PartitionInfo(topic, 0).HighWatermark
	b.ControlKey(kmsg.ListOffsets.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		const latest = -1
		b.KeepControl()
		if request.(*kmsg.ListOffsetsRequest).Topics[0].Partitions[0].Timestamp != latest {
			return nil, nil, false
		}
		end := kmsg.NewListOffsetsResponseTopicPartition()
		end.Offset = last + 1
		response := request.ResponseKind().(*kmsg.ListOffsetsResponse)
		response.Topics = []kmsg.ListOffsetsResponseTopic{{Topic: topic, Partitions: []kmsg.ListOffsetsResponseTopicPartition{end}}}
		return response, nil, true
	})
	b.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		b.KeepControl()
		switch offset := request.(*kmsg.FetchRequest).Topics[0].Partitions[0].FetchOffset; {
		case offset < last:
			return nil, nil, false
		case offset == last:
			return FetchResponse(request, last+1, emptyBatch(last)), nil, true
		default:
			// This holds up the whole broker. SleepControl would not, but it races when a connection sleeps twice in a row.
			time.Sleep(10 * time.Millisecond)
			return FetchResponse(request, last+1, nil), nil, true
		}
	})
}

// FetchResponse answers a fetch of a topic's first partition, which ends at an offset.
func FetchResponse(request kmsg.Request, end int64, batches []byte) kmsg.Response {
	answer := kmsg.NewFetchResponseTopicPartition()
	answer.HighWatermark, answer.LastStableOffset, answer.RecordBatches = end, end, batches
	response := request.ResponseKind().(*kmsg.FetchResponse)
	response.Topics = []kmsg.FetchResponseTopic{{Topic: request.(*kmsg.FetchRequest).Topics[0].Topic, Partitions: []kmsg.FetchResponseTopicPartition{answer}}}
	return response
}

func emptyBatch(offset int64) []byte {
	const lengthAt, checksumAt = 8, 17
	batch := (&kmsg.RecordBatch{FirstOffset: offset, Magic: 2, ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1}).AppendTo(nil)
	binary.BigEndian.PutUint32(batch[lengthAt:], uint32(len(batch[lengthAt+4:])))
	binary.BigEndian.PutUint32(batch[checksumAt:], crc32.Checksum(batch[checksumAt+4:], crc32.MakeTable(crc32.Castagnoli)))
	return batch
}

// Patience returns a context that ends a test which would hang.
func Patience(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}
