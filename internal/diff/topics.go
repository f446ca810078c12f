package diff

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/retry"
)

// A topicPair is the two topics that have one name after their prefixes.
type topicPair struct {
	name string
	// partitions is empty for a side that lacks the topic.
	partitions [2][]*partition
	// fresh is set if neither topic existed at the first listing.
	fresh bool
}

// A partition holds the range of offsets to read, with start <= end and due <= end.
type partition struct {
	topic   string
	topicID kadm.TopicID
	number  int32
	leader  int32
	// The records before due existed at the first listing, so the other side has had time to write them. The records
	// from due to end only serve as counterparts.
	start, due, end int64
	// expiredUntil is the time of the first record, if earlier ones have expired.
	expiredUntil int64
}

// listPairs returns the pairs of topics to compare. It lists the topics twice, with a pause of Settle between.
func (c *comparison) listPairs(ctx context.Context) ([]*topicPair, error) {
	_, due, err := c.listTopics(ctx)
	if err != nil {
		return nil, err
	}
	if err := retry.Sleep(ctx, c.Settle); err != nil {
		return nil, err
	}
	topics, ends, err := c.listTopics(ctx)
	if err != nil {
		return nil, err
	}
	starts, err := listOffsets(ctx, kadm.NewClient(c.client).ListStartOffsets, topics.Names()...)
	if err != nil {
		return nil, err
	}

	pairs := map[string]*topicPair{}
	for _, topic := range topics {
		s, name, _ := c.owner(topic.Topic)
		if pairs[name] == nil {
			pairs[name] = &topicPair{name: name, fresh: true}
		}
		pair := pairs[name]
		pair.fresh = pair.fresh && due[topic.Topic] == nil
		for _, p := range topic.Partitions.Sorted() {
			end := ends[p.Topic][p.Partition].Offset
			pair.partitions[s] = append(pair.partitions[s], &partition{
				topic: p.Topic, topicID: topic.ID, number: p.Partition, leader: p.Leader,
				start: min(starts[p.Topic][p.Partition].Offset, end), due: min(due[p.Topic][p.Partition].Offset, end), end: end,
			})
		}
	}
	return slices.SortedFunc(maps.Values(pairs), func(a, b *topicPair) int { return cmp.Compare(a.name, b.name) }), nil
}

// listTopics returns the topics of both sides, and where their committed records end.
func (c *comparison) listTopics(ctx context.Context) (kadm.TopicDetails, kadm.ListedOffsets, error) {
	admin := kadm.NewClient(c.client)
	all, err := admin.ListTopics(ctx)
	if err != nil {
		return nil, nil, fmt.Errorf("list the topics: %w", err)
	}
	topics, found := kadm.TopicDetails{}, [2]bool{}
	for name, topic := range all {
		if s, _, ok := c.owner(name); ok {
			topics[name], found[s] = topic, true
		}
	}
	for s, prefix := range c.Prefixes {
		if !found[s] {
			return nil, nil, check.Errorf("no topic's name starts with %q", prefix+".").
				WithFix("check the connector's topic.prefix, that it has written a record, that no transform routes the prefix away, " +
					"and that this client has the ACL Read on its topics")
		}
	}
	ends, err := listOffsets(ctx, admin.ListCommittedOffsets, topics.Names()...)
	return topics, ends, err
}

// owner returns a topic's side, and its name after the prefix. A topic that matches both prefixes belongs to the longer
// prefix.
func (c *Config) owner(topic string) (owner side, name string, ok bool) {
	for _, s := range sides {
		if rest, under := strings.CutPrefix(topic, c.Prefixes[s]+"."); under && (!ok || len(rest) < len(name)) {
			owner, name, ok = s, rest, true
		}
	}
	return owner, name, ok
}

// An offsetLister is one of kadm's methods that list the offsets of topics.
type offsetLister func(context.Context, ...string) (kadm.ListedOffsets, error)

func listOffsets(ctx context.Context, list offsetLister, topics ...string) (offsets kadm.ListedOffsets, err error) {
	err = withRetries(ctx, func() (err error) {
		offsets, err = list(ctx, topics...)
		return cmp.Or(err, offsets.Error())
	})
	if err != nil {
		return nil, fmt.Errorf("list the topics' offsets: %w", err)
	}
	return offsets, nil
}
