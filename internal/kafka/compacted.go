package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"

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

// Topic describes the topic as it is to be created.
func (t Compacted) Topic() Topic {
	config := map[string]*string{}
	maps.Copy(config, t.Config)
	config[policyKey] = new("compact")
	return Topic{Name: t.Name, Partitions: int32(t.Partitions), Replicas: int16(t.Replicas), Config: config}
}

// Ensure is like Find, but creates the topic if it does not exist.
func (t Compacted) Ensure(ctx context.Context, client *kgo.Client) (partitions int, err error) {
	if partitions, err = t.Find(ctx, client); partitions > 0 || err != nil {
		return partitions, err
	}
	if err := t.Topic().Create(ctx, client); IsRefusal(err) {
		return 0, err
	} else if err != nil {
		return 0, check.WithFix(err, "create it as a compacted topic, or correct its replication.factor in the worker's properties")
	}
	return t.Partitions, nil
}

// Find returns how many partitions the topic has, which is 0 if it does not exist. It rejects a topic whose cleanup
// policy would let the state expire.
func (t Compacted) Find(ctx context.Context, client *kgo.Client) (partitions int, err error) {
	found, err := LookUp(ctx, client, t.Name)
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return 0, nil
	} else if err != nil {
		return 0, Classify(fmt.Errorf("look up topic %s: %w", t.Name, err), t.Topic().ACL())
	}
	// As in Connect, a topic that cannot be described is trusted.
	if policy, _ := TopicConfig(ctx, client, t.Name, policyKey); policy != "" && policy != "compact" {
		return 0, check.Errorf("topic %s has %s=%s, and would lose what is kept in it", t.Name, policyKey, policy).
			WithFix("set that to compact")
	}
	return len(found.Partitions), nil
}
