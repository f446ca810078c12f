// Package kafka connects to a Kafka cluster, manages topics on it, and says which of its failures are transient.
package kafka

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/retry"
)

const (
	// MaxRecordBytes is the record size limit of the topics that this package creates, where the cluster allows it.
	MaxRecordBytes = 32 << 20
	// DefaultRecordBytes is Kafka's default limit.
	DefaultRecordBytes = 1 << 20
)

// RecordLocation says where a record is, for messages.
func RecordLocation(r *kgo.Record) string {
	return fmt.Sprintf("topic %s, partition %d, offset %d", r.Topic, r.Partition, r.Offset)
}

// ProduceSync writes one record. Unlike the client's own method it returns
// when ctx ends, even if the record is in flight.
func ProduceSync(ctx context.Context, client *kgo.Client, record *kgo.Record) (*kgo.Record, error) {
	done := make(chan error, 1)
	client.Produce(ctx, record, func(_ *kgo.Record, err error) { done <- err })
	select {
	case err := <-done:
		return record, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Fence takes over a client's transactional id from the producer that had it, and aborts that producer's open
// transaction.
func Fence(ctx context.Context, client *kgo.Client) error {
	err := Retry(ctx, func() error {
		_, _, err := client.ProducerID(ctx)
		return err
	})
	if err != nil {
		id, _ := client.OptValue(kgo.TransactionalID).(string)
		return Classify(check.Errorf("take the transactional id %s: %w", id, err).WithFix("check the brokers' transaction.* settings"),
			Write.OnTransactionalID(id))
	}
	return nil
}

// Retry repeats a request for several seconds, as long as the brokers answer with a retriable error. They do so just
// after a topic is created.
func Retry(ctx context.Context, request func() error) error {
	for pause := 5 * time.Millisecond; ; pause += pause / 2 {
		if err := request(); !kerr.IsRetriable(err) || pause > 3*time.Second {
			return err
		}
		if err := retry.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}
