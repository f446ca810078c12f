// Package deadletter sends records that cannot be read to a dead-letter queue, as Kafka Connect does.
package deadletter

import (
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
	Topic   string
	// Replicas applies if the topic has to be created. It is 0 for the cluster's default.
	Replicas int16
	// ContextHeaders adds headers that say where a record came from, and why.
	ContextHeaders bool
	Connector      string
	Task           int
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
	admin, err := cfg.Cluster.Dial(ctx)
	if err != nil {
		return nil, err
	}
	defer admin.Close()
	limit, err := kafka.EnsureTopic(ctx, admin, kafka.Topic{Name: cfg.Topic, Partitions: 1, Replicas: cfg.Replicas})
	if err != nil {
		return nil, kafka.Classify(err)
	}
	client, err := cfg.Cluster.Dial(ctx, kgo.DefaultProduceTopic(cfg.Topic), kgo.UnknownTopicRetries(20),
		kgo.ProducerBatchMaxBytes(min(limit, kafka.MaxRecordBytes)), kgo.MaxBufferedBytes(kafka.MaxRecordBytes))
	return &Queue{cfg: cfg, client: client}, err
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
				WithFix("check its ACL and its max.message.bytes"))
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
