package debezium

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
)

const (
	snapshotAgain = "have its connector snapshot the table again"
	readAgain     = "run once with --recopy and &recopy=TOPIC, or resync its quarantined table"
	// startOver is the fix for a topic that is wrong however often it is read.
	startOver = "leave the topic out of the source's pattern; or delete it, " + snapshotAgain + ", and " + readAgain
)

func expired(topic string, partition int32, offset int64) error {
	return topicError{topic, check.Errorf("topic %s, partition %d, no longer has offset %d, which is the next to read", topic, partition, offset).
		WithFix("%s, and %s", snapshotAgain, readAgain)}
}

func lostFirstRecords(topic string) error {
	return topicError{topic, check.Errorf("topic %s has lost its first records, so reading it again would drop the rows that have not changed since", topic).
		WithFix("name the topics to read again, each after a new snapshot, with &recopy=REGEX beside --recopy")}
}

var errHidden = errors.New("was deleted, or this client may no longer see it")

func hidden(topic string) error {
	return topicError{topic, check.Errorf("topic %s %w", topic, errHidden).
		WithFix("if it exists, %s; to keep its table as it is, leave it out of the source's pattern; or else %s, and %s",
			kafka.Read.OnTopic(topic).Fix(), snapshotAgain, readAgain)}
}

func (c *Config) noTopics() error {
	return check.Errorf("no topic that this client may see matches %q", c.Topics.Missing(nil)).
		WithFix("a pattern has to match the whole name, and the client needs the ACL Read on each topic")
}

// bounds holds the first and the end offsets of a set of topics. An end is at the partition's first open transaction.
type bounds struct{ starts, ends kadm.ListedOffsets }

func listBounds(ctx context.Context, client *kgo.Client, topics []string) (b bounds, err error) {
	if len(topics) == 0 { // An empty list would ask for every topic.
		return b, nil
	}
	admin := kadm.NewClient(client)
	err = kafka.Retry(ctx, func() (err error) {
		if b.starts, err = admin.ListStartOffsets(ctx, topics...); err == nil {
			b.ends, err = admin.ListCommittedOffsets(ctx, topics...)
		}
		return cmp.Or(err, b.starts.Error(), b.ends.Error())
	})
	if err != nil {
		return b, kafka.Classify(fmt.Errorf("list the topics' offsets: %w", err))
	}
	return b, nil
}

func (b bounds) of(topic string, partition int32) (start, end int64) {
	return b.starts[topic][partition].Offset, b.ends[topic][partition].Offset
}

// discover starts reading the topics that are new, and checks the topics that are already known.
func (r *reader) discover(ctx context.Context, first bool) error {
	found, err := r.cfg.Topics.Find(ctx, r.client)
	if err != nil {
		return err
	}
	if first && len(found) == 0 {
		return r.cfg.noTopics()
	}
	if err := r.checkUnfit(found); err != nil {
		return err
	}
	for name := range r.at.Topics {
		if err := r.isolate(ctx, r.checkTopic(ctx, name, found, first)); err != nil {
			return err
		}
	}
	maps.DeleteFunc(r.quarantined, func(name string, _ quarantine) bool { return r.tables[name] == nil && !found.Has(name) })
	added := slices.DeleteFunc(found.Names(), func(name string) bool { return r.following[name] || r.isBarred(name) })
	return r.followAll(ctx, added, found, first)
}

// followAll starts reading topics. If they are awaited, the reader counts as behind until it has reached their ends.
func (r *reader) followAll(ctx context.Context, names []string, found kadm.TopicDetails, awaited bool) error {
	held, err := listBounds(ctx, r.client, names)
	for i := 0; i < len(names) && err == nil; i++ {
		err = r.isolate(ctx, r.follow(ctx, found[names[i]], held, awaited))
	}
	return err
}

func (r *reader) checkTopic(ctx context.Context, name string, found kadm.TopicDetails, first bool) error {
	now, exists := found[name]
	selected, err := r.cfg.Topics.Has(name)
	_, isUnfit := r.unfit[name]
	replaced, known := !exists || !r.at.Topics[name].identify(now.ID), r.tables[name] != nil
	switch {
	case err != nil || isUnfit || (!replaced && len(now.Partitions) == len(r.at.Topics[name].Next)):
		return err
	case known && !selected:
		if first {
			r.cfg.Logger.WarnContext(ctx, "the topic is not selected, so its table stays as it is until it is again", "topic", name)
		}
		return nil
	case known && !exists:
		return hidden(name)
	case known && replaced:
		return topicError{name, check.Errorf("topic %s was deleted, and created again", name).WithFix("%s, and %s", snapshotAgain, readAgain)}
	case known:
		return topicError{name, check.Errorf("topic %s has gone from %d to %d partitions, so the changes of a key are no longer in order",
			name, len(r.at.Topics[name].Next), len(now.Partitions)).WithFix(startOver)}
	}
	r.unfollow(name)
	delete(r.quarantined, name)
	delete(r.at.Topics, name)
	return nil
}

// unfollow stops reading a topic.
func (r *reader) unfollow(name string) {
	if r.following[name] {
		r.client.PurgeTopicsFromConsuming(name)
	}
	maps.DeleteFunc(r.behind, func(p partition, _ int64) bool { return p.topic == name })
	delete(r.following, name)
	delete(r.waiting, name)
}

// identify reports whether a topic that now has this id may be the one that has been read. Older releases of Redpanda
// have no ids, and an upgrade gives one to each topic, so the first id that is seen is the topic's from then on.
func (at *topicProgress) identify(id kadm.TopicID) bool {
	var none kadm.TopicID
	if at.ID == none.String() {
		at.ID = id.String()
	}
	return id == none || at.ID == id.String()
}

func (r *reader) follow(ctx context.Context, topic kadm.TopicDetail, held bounds, awaited bool) error {
	at := r.at.Topics[topic.Topic]
	fresh, trimmed := at == nil, false
	if fresh {
		at = &topicProgress{ID: topic.ID.String(), Next: make([]int64, len(topic.Partitions))}
	}
	offsets, hasUnread := map[int32]kgo.Offset{}, false
	for number := range int32(len(at.Next)) {
		start, end := held.of(topic.Topic, number)
		// A topic that has had records but no change, such as a topic of heartbeats, may skip what has expired.
		if fresh || (r.tables[topic.Topic] == nil && at.Next[number] > 0) {
			at.Next[number], trimmed = max(start, at.Next[number]), trimmed || (fresh && start > 0)
		}
		if at.Next[number] < start {
			return expired(topic.Topic, number, at.Next[number])
		}
		offsets[number] = kgo.NewOffset().At(at.Next[number])
		hasUnread = hasUnread || at.Next[number] < end
		if awaited && at.Next[number] < end {
			r.behind[partition{topic.Topic, number}] = end
		}
	}
	if named, _ := r.cfg.resnapshotTopics.Has(topic.Topic); trimmed && slices.Contains(r.at.Former, topic.Topic) && (!named || !r.cfg.Recopy) {
		return lostFirstRecords(topic.Topic)
	}
	r.at.Former, at.Trimmed = slices.DeleteFunc(r.at.Former, func(name string) bool { return name == topic.Topic }), at.Trimmed || trimmed
	r.at.Topics[topic.Topic], r.following[topic.Topic] = at, true
	r.client.AddConsumePartitions(map[string]map[int32]kgo.Offset{topic.Topic: offsets})
	if !hasUnread {
		r.lift(ctx, topic.Topic)
	}
	return nil
}

// checkTrimmed decides whether a topic that has lost its first records can be mirrored. It is called only at the
// topic's first change, since a topic of heartbeats or transactions loses nothing that a table needs.
func (r *reader) checkTrimmed(ctx context.Context, topic string) error {
	if named, _ := r.cfg.resnapshotTopics.Has(topic); !named {
		compacted, err := r.isOnlyCompacted(ctx, topic)
		if err != nil {
			return err
		}
		if !compacted {
			return topicError{topic, check.Errorf("topic %s has lost its first records, so its table would lack the rows that have not changed since", topic).
				WithFix("%s, and then accept what the topic holds by adding &recopy=REGEX to the source; "+
					"or leave it out of the source's pattern", snapshotAgain)}
		}
	}
	r.cfg.Logger.WarnContext(ctx, "the topic has lost its first records; unless a snapshot follows them or only compaction "+
		"removed them, the mirror lacks the rows that have not changed since", "topic", topic)
	r.at.Topics[topic].Trimmed = false
	return nil
}

// isOnlyCompacted reports whether a topic is known to keep the last record of every key, whatever its first offset. It
// reports false if the client may not read the topic's config.
func (s *Source) isOnlyCompacted(ctx context.Context, topic string) (bool, error) {
	policy, err := kafka.TopicConfig(ctx, s.client, topic, "cleanup.policy")
	if kafka.IsRefusal(err) {
		return false, nil
	}
	return policy == "compact", err
}
