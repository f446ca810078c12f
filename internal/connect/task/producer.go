package task

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

type producerConfig struct {
	cluster kafka.Cluster
	options []kgo.Opt
	// maxBytes is the limit that is assumed for a topic whose own limit cannot be read.
	maxBytes           int
	transactionTimeout time.Duration
}

func compression(codec string) kgo.Opt {
	if codec == "lz4" {
		return kafka.LZ4()
	}
	return kgo.ProducerBatchCompression(map[string]kgo.CompressionCodec{
		"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(), "zstd": kgo.ZstdCompression(),
	}[codec])
}

func readProducer(v properties.Values, cluster kafka.Cluster) producerConfig {
	timeout := v.MillisAtLeast("transaction.timeout.ms", 1000)
	return producerConfig{cluster: cluster, maxBytes: v.AtLeast("max.request.size", 1024), transactionTimeout: timeout, options: []kgo.Opt{
		kgo.ClientID(v.Text("client.id")),
		compression(v.Text("compression.type")),
		kgo.ProducerLinger(min(v.Millis("linger.ms"), time.Second)),
		kgo.RecordPartitioner(partitioner{kgo.StickyKeyPartitioner(nil)}), // murmur2, as in Java
		kgo.MaxBufferedRecords(kafka.BufferedRecords),
		kgo.MaxBufferedBytes(kafka.MaxRecordBytes),
		kgo.AllowAutoTopicCreation(),
		kgo.UnknownTopicRetries(20),
		kgo.StopProducerOnDataLossDetected(),
	}}
}

// transactionalID is the same as in Connect, so that Connect and Tailrace fence each other's tasks.
func (c *sourceConnector) transactionalID() string { return c.host.group + "-" + c.name + "-0" }

func (c *sourceConnector) transactionACL() kafka.ACL {
	return kafka.Write.OnTransactionalID(c.transactionalID())
}

// dialProducer connects the task's producer.
func (c *sourceConnector) dialProducer(ctx context.Context, lease Lease, opts ...kgo.Opt) (*kgo.Client, error) {
	if c.host.exactlyOnce {
		opts = append(opts, kgo.TransactionalID(c.transactionalID()), kgo.TransactionTimeout(c.producer.transactionTimeout))
	}
	cluster := c.producer.cluster
	cluster.Guard = lease.Check
	return cluster.Dial(ctx, append(opts, c.producer.options...)...)
}

// partitioner keeps a record's partition if it has one, and otherwise uses the wrapped Partitioner.
type partitioner struct{ kgo.Partitioner }

func (p partitioner) ForTopic(topic string) kgo.TopicPartitioner {
	return topicPartitioner{p.Partitioner.ForTopic(topic).(stickyPartitioner)}
}

type stickyPartitioner interface {
	kgo.TopicPartitioner
	kgo.TopicPartitionerOnNewBatch
}

type topicPartitioner struct{ stickyPartitioner }

func (p topicPartitioner) RequiresConsistency(r *kgo.Record) bool {
	return r.Partition != record.AnyPartition || p.stickyPartitioner.RequiresConsistency(r)
}

func (p topicPartitioner) Partition(r *kgo.Record, partitions int) int {
	if r.Partition != record.AnyPartition {
		return int(r.Partition)
	}
	return p.stickyPartitioner.Partition(r, partitions)
}
