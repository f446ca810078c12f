package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

const (
	sizeKey = "max.message.bytes"
	// safeReplicas is how many replicas outlive the loss of a broker under Kafka's usual settings, and under Redpanda's.
	safeReplicas = 3
)

// Topic describes a topic that a client creates if it is missing.
type Topic struct {
	Name string
	// Partitions is -1 for the cluster's default.
	Partitions int32
	// Replicas is -1 for the cluster's default. 0 is the same, unless that default is one replica on a cluster that
	// has room for three.
	Replicas int16
	Config   map[string]*string
	// WriteOnly is set if the client does not read the topic.
	WriteOnly bool
}

// Lasting describes a topic of one partition, whose records never expire.
func Lasting(name string) Topic {
	return Topic{Name: name, Partitions: 1, Config: map[string]*string{policyKey: new("delete"), "retention.ms": new("-1"), "retention.bytes": new("-1")}}
}

// ACL returns what a client needs to use the topic once it exists.
func (t Topic) ACL() ACL {
	if t.WriteOnly {
		return Write.OnTopic(t.Name)
	}
	return (Read | Write).OnTopic(t.Name)
}

// Exists reports whether the topic exists.
func (t Topic) Exists(ctx context.Context, client *kgo.Client) (bool, error) {
	switch _, err := LookUp(ctx, client, t.Name); {
	case errors.Is(err, kerr.UnknownTopicOrPartition):
		return false, nil
	case err != nil && !errors.Is(err, kerr.LeaderNotAvailable):
		return false, Classify(fmt.Errorf("look up topic %s: %w", t.Name, err), t.ACL())
	default:
		return true, nil
	}
}

// Ensure calls CreateLarge unless the topic exists.
func (t Topic) Ensure(ctx context.Context, client *kgo.Client) error {
	if exists, err := t.Exists(ctx, client); exists || err != nil {
		return err
	}
	return t.CreateLarge(ctx, client)
}

// CreateLarge is like Create, but the topic takes records of MaxRecordBytes if the cluster allows that.
func (t Topic) CreateLarge(ctx context.Context, client *kgo.Client) error {
	plain := t
	plain.Replicas = cmp.Or(t.Replicas, -1)
	if t.Replicas == 0 {
		t.Replicas = plain.chooseReplicas(ctx, client)
	}
	large := t
	large.Config = map[string]*string{sizeKey: new(strconv.Itoa(MaxRecordBytes))}
	maps.Copy(large.Config, t.Config)

	var err error
	for _, form := range []Topic{large, t, plain} {
		err = form.Create(ctx, client)
		if !errors.Is(err, kerr.PolicyViolation) && !errors.Is(err, kerr.InvalidConfig) && !errors.Is(err, kerr.InvalidReplicationFactor) {
			break
		}
	}
	if err != nil && !IsRefusal(err) {
		return check.WithFix(err, "create it yourself")
	}
	return err
}

// chooseReplicas returns -1 if the cluster's default is the best choice. Kafka's and Redpanda's own default is one
// replica however many brokers they have, and then one lost disk takes changes that the source has already discarded.
func (t Topic) chooseReplicas(ctx context.Context, client *kgo.Client) int16 {
	admin := kadm.NewClient(client)
	if metadata, err := admin.BrokerMetadata(ctx); err != nil || len(metadata.Brokers) < safeReplicas {
		return -1
	}
	// Kafka hides the default from a client without DescribeConfigs. A failure here recurs when the topic is created.
	planned, _ := admin.ValidateCreateTopics(ctx, t.Partitions, -1, t.Config, t.Name)
	if planned[t.Name].ReplicationFactor > 1 {
		return -1
	}
	return safeReplicas
}

// Create creates the topic just as it is described, with Replicas other than 0. It succeeds if the topic exists.
func (t Topic) Create(ctx context.Context, client *kgo.Client) error {
	_, err := kadm.NewClient(client).CreateTopic(ctx, t.Partitions, t.Replicas, t.Config, t.Name)
	if err == nil || errors.Is(err, kerr.TopicAlreadyExists) {
		return nil
	}
	return Classify(fmt.Errorf("cannot create topic %s: %w", t.Name, err), Create.OnTopic(t.Name))
}

// EnsureTopic creates a topic unless it exists, and returns its BatchLimit.
func EnsureTopic(ctx context.Context, client *kgo.Client, topic Topic) (maxBytes int32, err error) {
	if err := topic.Ensure(ctx, client); err != nil {
		return 0, err
	}
	maxBytes, err = BatchLimit(ctx, client, topic.Name)
	return cmp.Or(maxBytes, DefaultRecordBytes), err
}

// BatchLimit returns the size of the largest batch of records that a topic accepts, or 0 if the brokers do not report
// it. It needs DescribeConfigs on the topic, which no other operation implies.
func BatchLimit(ctx context.Context, client *kgo.Client, topic string) (maxBytes int32, err error) {
	value, err := TopicConfig(ctx, client, topic, sizeKey)
	size, _ := strconv.ParseInt(value, 10, 32)
	return int32(size), err
}

// BatchLimitIfAllowed returns the BatchLimit as the first of the clients that may read it finds it, or else 0. Connect
// does not read it, so the ACLs of an existing connector may not allow that.
func BatchLimitIfAllowed(ctx context.Context, topic string, clients ...*kgo.Client) (int32, error) {
	for _, client := range slices.Compact(clients) {
		if limit, err := BatchLimit(ctx, client, topic); !IsRefusal(err) {
			return limit, err
		}
	}
	return 0, nil
}

// TopicConfig returns one setting of a topic, or "" if the brokers do not report it.
func TopicConfig(ctx context.Context, client *kgo.Client, topic, key string) (value string, err error) {
	var described kadm.ResourceConfig
	err = Retry(ctx, func() error {
		all, err := kadm.NewClient(client).DescribeTopicConfigs(ctx, topic)
		if described, _ = all.On(topic, nil); err == nil && kerr.IsRetriable(described.Err) {
			return described.Err
		}
		return err
	})
	if err != nil {
		return "", Classify(fmt.Errorf("read the %s of topic %s: %w", key, topic, err), DescribeConfigs.OnTopic(topic))
	}
	for _, entry := range described.Configs {
		if entry.Key == key {
			value = entry.MaybeValue()
		}
	}
	return value, nil
}

// LookUp returns a topic's metadata, which kadm could take from a cache. It does not make the brokers create the topic.
func LookUp(ctx context.Context, client *kgo.Client, topic string) (kmsg.MetadataResponseTopic, error) {
	return requestMetadata(ctx, client, topic, kmsg.NewPtrMetadataRequest())
}

// AutoCreate has the brokers create a topic as they do for a Java producer, and waits until it exists.
func AutoCreate(ctx context.Context, client *kgo.Client, topic string) error {
	return Retry(ctx, func() error {
		request := kmsg.NewPtrMetadataRequest()
		request.AllowAutoTopicCreation = true
		_, err := requestMetadata(ctx, client, topic, request)
		return err
	})
}

func requestMetadata(ctx context.Context, client *kgo.Client, topic string, request *kmsg.MetadataRequest) (kmsg.MetadataResponseTopic, error) {
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &topic}}
	response, err := request.RequestWith(ctx, client)
	if err != nil || len(response.Topics) == 0 {
		return kmsg.MetadataResponseTopic{}, cmp.Or[error](err, kerr.UnknownTopicOrPartition)
	}
	return response.Topics[0], kerr.ErrorForCode(response.Topics[0].ErrorCode)
}
