package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

// Topic describes a topic to create.
type Topic struct {
	Name string
	// Partitions is -1 for the cluster's default.
	Partitions int32
	// Replicas is 0 for the cluster's default.
	Replicas int16
	Config   map[string]*string
}

// EnsureTopic creates a topic unless it exists, and returns the size of the largest batch of records that it accepts.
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

	config := map[string]*string{sizeKey: new(strconv.Itoa(MaxRecordBytes))}
	maps.Copy(config, topic.Config)
	maxBytes = MaxRecordBytes
	_, err = admin.CreateTopic(ctx, topic.Partitions, cmp.Or(topic.Replicas, -1), config, topic.Name)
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
