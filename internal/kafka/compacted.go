package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

// Compacted is a topic that keeps state, as the last record of each key.
type Compacted struct {
	Cluster Cluster
	Name    string
	// Partitions, Replicas and Config apply if the topic has to be created.
	Partitions, Replicas int
	Config               map[string]*string
}

const policyKey = "cleanup.policy"

// Ensure is like Find, but creates the topic if it does not exist.
func (t Compacted) Ensure(ctx context.Context, client *kgo.Client) (partitions int, err error) {
	if partitions, err = t.Find(ctx, client); partitions > 0 || err != nil {
		return partitions, err
	}
	config := map[string]*string{}
	maps.Copy(config, t.Config)
	config[policyKey] = new("compact")
	if _, err := kadm.NewClient(client).CreateTopic(ctx, int32(t.Partitions), int16(t.Replicas), config, t.Name); err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
		return 0, Classify(check.Errorf("cannot create topic %s: %w", t.Name, err).
			WithFix("create it as a compacted topic, or correct its replication.factor in the worker's properties"))
	}
	return t.Partitions, nil
}

// Find returns how many partitions the topic has, which is 0 if it does not exist. It rejects a topic whose cleanup
// policy would let the state expire.
func (t Compacted) Find(ctx context.Context, client *kgo.Client) (partitions int, err error) {
	admin := kadm.NewClient(client)
	topics, err := admin.ListTopics(ctx, t.Name)
	if err != nil {
		return 0, Classify(fmt.Errorf("look up topic %s: %w", t.Name, err))
	}
	if !topics.Has(t.Name) {
		return 0, nil
	}
	described, _ := admin.DescribeTopicConfigs(ctx, t.Name) // As in Connect, a topic that cannot be described is trusted.
	for _, resource := range described {
		for _, entry := range resource.Configs {
			if entry.Key == policyKey && entry.MaybeValue() != "compact" {
				return 0, check.Errorf("topic %s has %s=%s, and would lose what is kept in it", t.Name, policyKey, entry.MaybeValue()).
					WithFix("set that to compact")
			}
		}
	}
	return len(topics[t.Name].Partitions), nil
}
