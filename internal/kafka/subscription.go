package kafka

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailrace-cdc/tailrace/internal/java"
)

const (
	findTimeout = 30 * time.Second
	// fetchBytes limits a fetch before decompression. Debezium's records compress tenfold.
	fetchBytes = 1 << 20
	fetchWait  = 500 * time.Millisecond
)

// BoundedFetches returns options that keep a consumer's memory small, however many partitions it has. The consumer sees
// every offset that exists, and fails rather than skip a gap.
func BoundedFetches() []kgo.Opt {
	return []kgo.Opt{
		kgo.FetchMaxBytes(fetchBytes), kgo.FetchMaxPartitionBytes(fetchBytes), kgo.FetchMaxWait(fetchWait),
		kgo.KeepControlRecords(), kgo.ConsumeResetOffset(kgo.NoResetOffset()),
	}
}

// Subscription is a set of topics, given by names or by a pattern. The zero value has no topics.
type Subscription struct {
	names   []string
	pattern *java.Pattern
}

// NewSubscription takes names, or else a Java regular expression that has to match a whole name.
func NewSubscription(names []string, expr string) (s Subscription, err error) {
	s.names = names
	if expr != "" {
		s.pattern, err = java.Compile(expr)
	}
	return s, err
}

// IsZero reports whether the subscription has neither names nor a pattern.
func (s Subscription) IsZero() bool { return s.names == nil && s.pattern == nil }

// Names returns the names that the subscription was given, and those of the topics that were found for it.
func (s Subscription) Names(found kadm.TopicDetails) []string {
	return slices.Compact(slices.Sorted(slices.Values(append(found.Names(), s.names...))))
}

// Has reports whether a topic belongs to the subscription.
func (s Subscription) Has(topic string) (bool, error) {
	if s.pattern != nil {
		return s.pattern.Matches(topic)
	}
	return slices.Contains(s.names, topic), nil
}

// Find returns the subscription's topics that exist now, with the partitions of each. It fails if the client may not see
// a topic that is given by its name. The brokers hide such a topic from a pattern.
func (s Subscription) Find(ctx context.Context, client *kgo.Client) (kadm.TopicDetails, error) {
	ctx, cancel := context.WithTimeout(ctx, findTimeout)
	defer cancel()
	request := kmsg.NewPtrMetadataRequest() // kadm's answer could come from a cache.
	if s.pattern == nil {
		for _, name := range s.names {
			request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
		}
	}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return nil, Classify(fmt.Errorf("list the topics: %w", err))
	}
	found := kadm.TopicDetails{}
	for _, topic := range response.Topics {
		if err := kerr.ErrorForCode(topic.ErrorCode); IsRefusal(err) && topic.Topic != nil {
			return nil, ReadError(*topic.Topic, err)
		}
		if topic.IsInternal || topic.Topic == nil || len(topic.Partitions) == 0 {
			continue
		}
		if has, err := s.Has(*topic.Topic); err != nil {
			return nil, err
		} else if !has {
			continue
		}
		detail := kadm.TopicDetail{Topic: *topic.Topic, ID: topic.TopicID, Partitions: kadm.PartitionDetails{}}
		for _, p := range topic.Partitions {
			detail.Partitions[p.Partition] = kadm.PartitionDetail{Topic: detail.Topic, Partition: p.Partition, Leader: p.Leader}
		}
		found[detail.Topic] = detail
	}
	return found, nil
}

// Missing returns the names that were not found, or the pattern if nothing was.
func (s Subscription) Missing(found kadm.TopicDetails) (missing []string) {
	if s.pattern != nil && len(found) == 0 {
		return []string{s.pattern.String()}
	}
	for _, name := range s.names {
		if !found.Has(name) {
			missing = append(missing, name)
		}
	}
	return missing
}
