package offsets

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/internal/kafka"
)

// Topic is a Store in a distributed worker's topic.
type Topic struct {
	kafka.Compacted
	client *kgo.Client
}

// OpenTopic opens the offsets topic, and creates it if it does not exist.
func OpenTopic(ctx context.Context, topic kafka.Compacted) (*Topic, error) {
	client, err := topic.Cluster.Dial(ctx, kgo.RecordPartitioner(kgo.StickyKeyPartitioner(nil)), kgo.ProducerLinger(0))
	if err != nil {
		return nil, err
	}
	if _, err := topic.Ensure(ctx, client); err != nil {
		client.Close()
		return nil, err
	}
	return &Topic{topic, client}, nil
}

// PeekTopic returns the offsets in a topic, without creating the topic.
func PeekTopic(ctx context.Context, topic kafka.Compacted) (map[string][]byte, error) {
	client, err := topic.Cluster.Dial(ctx)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	if partitions, err := topic.Find(ctx, client); partitions == 0 {
		return nil, err
	}
	return (&Topic{topic, client}).Load(ctx)
}

// Close disconnects, and drops any offset that has not been written.
func (t *Topic) Close() { t.client.Close() }

// Save implements Store.
func (t *Topic) Save(ctx context.Context, key, offset []byte) error {
	if _, err := kafka.ProduceSync(ctx, t.client, &kgo.Record{Topic: t.Name, Key: key, Value: offset}); err != nil {
		return kafka.Classify(fmt.Errorf("store offsets in topic %s: %w", t.Name, err), kafka.Write.OnTopic(t.Name))
	}
	return nil
}

// Load implements Store. The number of partitions may have changed since a key
// was first written, so between partitions the latest record counts.
func (t *Topic) Load(ctx context.Context) (map[string][]byte, error) {
	type place struct {
		key       string
		partition int32
	}
	last := map[place]*kgo.Record{}
	follower, err := t.Follow(ctx, func(r *kgo.Record) { last[place{string(r.Key), r.Partition}] = r })
	if err != nil {
		return nil, err
	}
	err = follower.Sync(ctx)
	follower.Close()

	latest, found := map[string]*kgo.Record{}, map[string][]byte{}
	for at, r := range last {
		if other := latest[at.key]; other == nil || r.Timestamp.After(other.Timestamp) {
			latest[at.key] = r
		}
	}
	for key, r := range latest {
		if r.Value != nil {
			found[key] = r.Value
		}
	}
	return found, err
}
