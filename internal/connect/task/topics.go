package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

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

// topicFor describes a topic as its rule has it. ruled is false if its creation is left to the brokers.
func topicFor(rules []topicRule, name string) (topic kafka.Topic, ruled bool, err error) {
	var m debezium.Matcher
	topic = kafka.Topic{Name: name, Partitions: -1, Replicas: -1, WriteOnly: true}
	i := slices.IndexFunc(rules, func(r topicRule) bool { return m.Admits(r.filter, name) })
	if m.Err != nil {
		return topic, false, fmt.Errorf("match topic %s with topic.creation.groups: %w", name, m.Err)
	}
	if i >= 0 {
		topic.Partitions, topic.Replicas, topic.Config = int32(rules[i].partitions), int16(rules[i].replicas), rules[i].config
	}
	return topic, i >= 0, nil
}

const creationFix = "set topic.creation.default.partitions and topic.creation.default.replication.factor in the connector, or create the topic"

// prepareTopic creates a topic if necessary. It returns the size of the largest batch that the topic accepts, or 0 if
// that cannot be read. As in Connect, the admin client creates a topic that has a rule, and the producer any other.
func (o *output) prepareTopic(ctx context.Context, name string) (int32, error) {
	topic, ruled, err := topicFor(o.topicRules, name)
	if err != nil {
		return 0, err
	}
	exists, err := topic.Exists(ctx, o.client)
	if err == nil && !exists {
		err = o.createTopic(ctx, topic, ruled)
	}
	if err != nil {
		return 0, err
	}
	return kafka.BatchLimitIfAllowed(ctx, name, o.client, o.admin)
}

func (o *output) createTopic(ctx context.Context, topic kafka.Topic, ruled bool) error {
	if ruled {
		err := topic.Create(ctx, o.admin)
		if err != nil && !kafka.IsRefusal(err) {
			return check.WithFix(err, "check topic.creation.*, or create it yourself")
		}
		return err
	}
	switch err := kafka.AutoCreate(ctx, o.client, topic.Name); {
	case errors.Is(err, kerr.UnknownTopicOrPartition): // This is permanent, since nobody is going to create the topic.
		return check.Errorf("topic %s does not exist, and the brokers do not create topics on first use: %w", topic.Name, err).WithFix(creationFix)
	case err != nil:
		return kafka.Classify(check.Errorf("cannot use topic %s: %w", topic.Name, err).WithFix("check its name, and %s", creationFix),
			kafka.Create.OnTopic(topic.Name))
	default:
		return nil
	}
}
