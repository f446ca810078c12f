package history

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/internal/kafka"
)

type topic struct {
	cluster kafka.Cluster
	name    string
	client  *kgo.Client
}

// OpenTopic returns a Store in a Kafka topic. If the topic is missing, it is created with one partition and unlimited
// retention.
func OpenTopic(ctx context.Context, cluster kafka.Cluster, name string) (Store, error) {
	client, err := cluster.Dial(ctx, kgo.DefaultProduceTopic(name), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.UnknownTopicRetries(20))
	if err != nil {
		return nil, fmt.Errorf("schema.history.internal.kafka.bootstrap.servers, with the settings under schema.history.internal.producer: %w", err)
	}
	if err = kafka.Lasting(name).Ensure(ctx, client); err == nil {
		err = kafka.TryReading(ctx, client, name)
	}
	if err != nil {
		client.Close()
		return nil, err
	}
	return &topic{cluster, name, client}, nil
}

func (t *topic) Read(ctx context.Context, each func([]byte) error) error {
	var failed error
	follower, err := kafka.Compacted{Cluster: t.cluster, Name: t.name}.Follow(ctx, func(r *kgo.Record) {
		if failed == nil && r.Value != nil {
			failed = each(r.Value)
		}
	})
	if err != nil {
		return err
	}
	err = follower.Sync(ctx)
	follower.Close()
	if err != nil {
		return err
	}
	return failed
}

func (t *topic) Append(ctx context.Context, texts [][]byte) error {
	records := make([]*kgo.Record, len(texts))
	for i, text := range texts {
		records[i] = &kgo.Record{Value: text}
	}
	if err := t.client.ProduceSync(ctx, records...).FirstErr(); err != nil {
		return kafka.Classify(fmt.Errorf("write the schema history to topic %s: %w", t.name, err), kafka.Write.OnTopic(t.name))
	}
	return nil
}

func (t *topic) Close() { t.client.Close() }
