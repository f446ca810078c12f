// Package deadletter sends records that cannot be read to a dead-letter queue, as Kafka Connect does.
package deadletter

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
)

// Config describes a dead-letter topic.
type Config struct {
	Cluster kafka.Cluster
	// Admin, unless it is nil, is the client that creates the topic.
	Admin *kafka.Cluster
	Topic string
	// Replicas applies if the topic has to be created. It is as in kafka.Topic.
	Replicas int16
	// AssumedBytes is the topic's size limit if the client may not read that. It is 0 for Kafka's default.
	AssumedBytes int32
	// ContextHeaders adds headers that say where a record came from, and why.
	ContextHeaders bool
	Connector      string
	Task           int
}

func (c Config) definition() kafka.Topic {
	return kafka.Topic{Name: c.Topic, Partitions: 1, Replicas: c.Replicas, WriteOnly: true}
}

// Needs returns what the brokers have to allow the queue's clients.
func (c Config) Needs() kafka.Needs {
	return kafka.Needs{Client: "the producer of dead letters", Cluster: c.Cluster, Admin: c.Admin, Topics: []kafka.Topic{c.definition()}}
}

// Fault is what is wrong with a record.
type Fault struct {
	// Stage and Class say which step of Connect's pipeline found the fault, in Connect's terms.
	Stage, Class string
	Err          error
}

// Queue writes to a dead-letter topic.
type Queue struct {
	cfg     Config
	client  *kgo.Client
	failure atomic.Pointer[error]
}

// Open connects to the dead-letter topic, and creates it if it is missing.
func Open(ctx context.Context, cfg Config) (*Queue, error) {
	limit, err := cfg.prepare(ctx)
	if err != nil {
		return nil, err
	}
	client, err := cfg.Cluster.Dial(ctx, kgo.DefaultProduceTopic(cfg.Topic), kgo.UnknownTopicRetries(20),
		kgo.ProducerBatchMaxBytes(min(limit, kafka.MaxRecordBytes)), kgo.MaxBufferedBytes(kafka.MaxRecordBytes))
	return &Queue{cfg: cfg, client: client}, err
}

// prepare creates the topic if it is missing, and returns the size of the largest batch that it accepts.
func (c Config) prepare(ctx context.Context) (int32, error) {
	client, err := c.Cluster.Dial(ctx)
	if err != nil {
		return 0, err
	}
	defer client.Close()
	admin := client
	if c.Admin != nil {
		if admin, err = c.Admin.Dial(ctx); err != nil {
			return 0, err
		}
		defer admin.Close()
	}
	exists, err := c.definition().Exists(ctx, client)
	if err == nil && !exists {
		err = c.definition().CreateLarge(ctx, admin)
	}
	if err != nil {
		return 0, err
	}
	limit, err := kafka.BatchLimitIfAllowed(ctx, c.Topic, client, admin)
	return cmp.Or(limit, c.AssumedBytes, kafka.DefaultRecordBytes), err
}

// Close disconnects, and drops the records that have not been flushed.
func (q *Queue) Close() { q.client.Close() }

// Send queues a copy of a record. It may be lost until Flush succeeds.
func (q *Queue) Send(ctx context.Context, r *kgo.Record, fault Fault) {
	letter := &kgo.Record{Key: r.Key, Value: r.Value, Headers: slices.Clone(r.Headers), Timestamp: r.Timestamp}
	for _, h := range [][2]string{
		{"topic", r.Topic}, {"partition", fmt.Sprint(r.Partition)}, {"offset", fmt.Sprint(r.Offset)},
		{"connector.name", q.cfg.Connector}, {"task.id", strconv.Itoa(q.cfg.Task)}, {"stage", fault.Stage}, {"class.name", fault.Class},
		{"exception.class.name", "org.apache.kafka.connect.errors.DataException"}, {"exception.message", fault.Err.Error()},
	} {
		if q.cfg.ContextHeaders {
			letter.Headers = append(letter.Headers, kgo.RecordHeader{Key: "__connect.errors." + h[0], Value: []byte(h[1])})
		}
	}
	q.client.Produce(ctx, letter, func(_ *kgo.Record, err error) {
		if err != nil {
			err = kafka.Classify(check.Errorf("%s cannot go to the dead-letter topic %s: %w", kafka.RecordLocation(r), q.cfg.Topic, err).
				WithFix("check its max.message.bytes, which this client can read only with DescribeConfigs on the topic"), kafka.Write.OnTopic(q.cfg.Topic))
			q.failure.CompareAndSwap(nil, &err)
		}
	})
}

// Flush returns once all that was sent is durable. After one failure it always fails.
func (q *Queue) Flush(ctx context.Context) error {
	err := q.client.Flush(ctx)
	if failure := q.failure.Load(); failure != nil {
		return *failure
	}
	return err
}
