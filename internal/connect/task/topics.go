package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/internal/java"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// A topicRule is one group of topic.creation.* settings.
type topicRule struct {
	filter               debezium.Filter
	partitions, replicas int
	config               map[string]*string
}

var groupDefinitions = properties.Definitions{
	{Name: "include", Kind: properties.List}, {Name: "exclude", Kind: properties.List},
	{Name: "partitions", Kind: properties.Int}, {Name: "replication.factor", Kind: properties.Int}, {Name: "*"},
}

// readTopicRules returns the groups in order, with the default group last. It returns nil if topic creation is left to
// the broker.
func readTopicRules(v properties.Values) (rules []topicRule) {
	groups := slices.DeleteFunc(v.List("topic.creation.groups"), func(group string) bool { return group == "default" })
	fallback := v.Under("topic.creation.default").Read(groupDefinitions)
	if len(groups) == 0 && len(fallback.Names()) == 0 {
		return nil
	}
	for _, group := range append(groups, "default") {
		own := v.Under("topic.creation").Under(group).Read(groupDefinitions)
		count := func(name string) int {
			n := cmp.Or(own.Int(name), fallback.Int(name))
			if n < -1 || n == 0 {
				fallback.Fail(name, "is required for creating topics").WithFix("set it to a positive number, or to -1 for the broker's default")
			}
			return n
		}
		rule := topicRule{partitions: count("partitions"), replicas: count("replication.factor"), config: map[string]*string{}}
		for _, name := range own.Family("*") {
			rule.config[name] = new(own.Text(name))
		}
		if group != "default" {
			rule.filter = debezium.Filter{Include: topicPatterns(own, "include"), Exclude: topicPatterns(own, "exclude")}
		}
		rules = append(rules, rule)
	}
	return rules
}

// topicPatterns compiles a group's include or exclude list. The result is never nil, since a group that includes
// nothing has no topics.
func topicPatterns(v properties.Values, name string) debezium.Patterns {
	patterns := debezium.Patterns{}
	for _, expr := range v.List(name) {
		if pattern, err := java.Compile(expr); err != nil {
			v.Fail(name, "%w", err)
		} else {
			patterns = append(patterns, pattern)
		}
	}
	return patterns
}

// prepareTopic creates a topic if necessary. It returns the size of the largest batch that the topic accepts, or 0 if
// the broker does not report it.
func prepareTopic(ctx context.Context, client *kgo.Client, rules []topicRule, topic string) (int, error) {
	var m debezium.Matcher
	admin := kadm.NewClient(client)
	if i := slices.IndexFunc(rules, func(r topicRule) bool { return m.Admits(r.filter, topic) }); i >= 0 && m.Err == nil {
		_, err := admin.CreateTopic(ctx, int32(rules[i].partitions), int16(rules[i].replicas), rules[i].config, topic)
		// A client without permission to create topics gets an authorization error even for a topic that exists.
		if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) && findTopic(ctx, client, topic, false) != nil {
			return 0, kafka.Classify(check.Errorf("cannot create topic %s: %w", topic, err).WithFix("check topic.creation.*, or create it yourself"))
		}
	}
	if m.Err != nil { // Looking for the topic could have the broker create it under the wrong rule.
		return 0, fmt.Errorf("match topic %s with topic.creation.groups: %w", topic, m.Err)
	}
	if err := kafka.Retry(ctx, func() error { return findTopic(ctx, client, topic, true) }); err != nil {
		return 0, classifyUnlessMissing(check.Errorf("cannot use topic %s: %w", topic, err).
			WithFix("check its name, and create it or set topic.creation.default.partitions and replication.factor"))
	}
	described, err := admin.DescribeTopicConfigs(ctx, topic)
	if err != nil {
		return 0, kafka.Classify(fmt.Errorf("look up topic %s: %w", topic, err))
	}
	for _, resource := range described {
		for _, entry := range resource.Configs {
			if entry.Key == "max.message.bytes" {
				return strconv.Atoi(entry.MaybeValue())
			}
		}
	}
	return 0, nil
}

// findTopic requests a topic's metadata. If create is set, the broker may create the topic.
func findTopic(ctx context.Context, client *kgo.Client, topic string, create bool) error {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics, request.AllowAutoTopicCreation = []kmsg.MetadataRequestTopic{{Topic: &topic}}, create
	response, err := request.RequestWith(ctx, client)
	if err == nil && len(response.Topics) > 0 {
		err = kerr.ErrorForCode(response.Topics[0].ErrorCode)
	}
	return err
}

// classifyUnlessMissing is like kafka.Classify, but treats a missing topic as permanent, since nobody is going to
// create it.
func classifyUnlessMissing(err error) error {
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return err
	}
	return kafka.Classify(err)
}
