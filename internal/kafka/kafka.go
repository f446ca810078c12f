// Package kafka connects to a Kafka cluster, and looks after topics on it.
package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/retry"
)

const (
	// MaxRecordBytes is the limit that topics made here get, where the cluster allows it.
	MaxRecordBytes = 32 << 20
	// DefaultRecordBytes is Kafka's own limit.
	DefaultRecordBytes = 1 << 20
)

// Place says where a record is, for messages.
func Place(r *kgo.Record) string {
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

// Fence takes a client's transactional id from whoever had it, and aborts their open transaction.
func Fence(ctx context.Context, client *kgo.Client) error {
	err := Retry(ctx, func() error {
		_, _, err := client.ProducerID(ctx)
		return err
	})
	if err != nil {
		id, _ := client.OptValue(kgo.TransactionalID).(string)
		return Classify(check.Errorf("take the transactional id %s: %w", id, err).WithFix("check its ACL, and the brokers' transaction.* settings"))
	}
	return nil
}

// Retry repeats a request for as long as the brokers answer that it may yet
// succeed, as they do just after a topic is made, but for no more than some seconds.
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

// Topic describes a topic to create.
type Topic struct {
	Name string
	// Partitions is -1 for the cluster's default.
	Partitions int32
	// Replicas is 0 for the cluster's default.
	Replicas int16
	Config   map[string]*string
}

// EnsureTopic creates a topic unless it exists, and returns the size of the
// largest batch of records that it takes.
func EnsureTopic(ctx context.Context, client *kgo.Client, topic Topic) (maxBytes int32, err error) {
	const sizeKey = "max.message.bytes"
	admin := kadm.NewClient(client)
	described, err := admin.DescribeTopicConfigs(ctx, topic.Name)
	if err != nil {
		return 0, fmt.Errorf("look up topic %s: %w", topic.Name, err)
	}
	if existing, err := described.On(topic.Name, nil); err == nil && !errors.Is(existing.Err, kerr.UnknownTopicOrPartition) {
		for _, entry := range existing.Configs {
			if size, err := strconv.ParseInt(entry.MaybeValue(), 10, 32); entry.Key == sizeKey && err == nil {
				return int32(size), nil
			}
		}
		return DefaultRecordBytes, nil
	}

	roomy := map[string]*string{sizeKey: new(strconv.Itoa(MaxRecordBytes))}
	maps.Copy(roomy, topic.Config)
	maxBytes = MaxRecordBytes
	_, err = admin.CreateTopic(ctx, topic.Partitions, cmp.Or(topic.Replicas, -1), roomy, topic.Name)
	if errors.Is(err, kerr.PolicyViolation) || errors.Is(err, kerr.InvalidConfig) {
		maxBytes = DefaultRecordBytes
		_, err = admin.CreateTopic(ctx, topic.Partitions, cmp.Or(topic.Replicas, -1), topic.Config, topic.Name)
	}
	switch {
	case errors.Is(err, kerr.TopicAlreadyExists):
		return DefaultRecordBytes, nil
	case err != nil:
		return 0, check.Errorf("cannot create topic %s: %w", topic.Name, err).WithFix("create it yourself, or allow this client to")
	default:
		return maxBytes, nil
	}
}
