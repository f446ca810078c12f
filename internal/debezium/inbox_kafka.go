package debezium

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/kafka/auth"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

type kafkaSettings struct {
	cluster           kafka.Cluster
	topic, group, key string
	fromEnd           bool
}

func readKafkaSettings(v properties.Values) *kafkaSettings {
	s := &kafkaSettings{
		cluster: auth.Read(v.Under("signal.consumer"), v.Brokers("signal.kafka.bootstrap.servers")),
		group:   v.Text("signal.kafka.groupId"), key: v.Text("topic.prefix"),
		topic:   cmp.Or(v.Text("signal.kafka.topic"), v.Text("topic.prefix")+"-signal"),
		fromEnd: v.Text("signal.consumer.auto.offset.reset") == "latest",
	}
	if s.cluster.Seeds == nil {
		v.Fail("signal.kafka.bootstrap.servers", "is required for the kafka channel").WithFix("set it")
	}
	return s
}

// acls returns what the channel's client has to be allowed.
func (s *kafkaSettings) acls() []kafka.ACL {
	return []kafka.ACL{kafka.Read.OnTopic(s.topic), kafka.Read.OnGroup(s.group)}
}

// kafkaChannel reads partition 0 of the signal topic. As in Debezium, the consumer group only holds the position, and
// is never joined.
type kafkaChannel struct {
	*kafkaSettings
	client *kgo.Client
	// taken is the offset after the last record polled, or 0 once that offset is committed.
	taken int64
	// logged is the last failure that was logged. The client repeats a refusal many times a second.
	logged error
}

func openKafkaChannel(ctx context.Context, s *kafkaSettings) (*kafkaChannel, error) {
	client, err := s.cluster.Dial(ctx, kgo.AllowAutoTopicCreation(), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	if err != nil {
		return nil, fmt.Errorf("signal.kafka.bootstrap.servers, with the settings under signal.consumer: %w", err)
	}
	var committed kadm.OffsetResponses
	err = kafka.Retry(ctx, func() (err error) {
		committed, err = kadm.NewClient(client).FetchOffsets(ctx, s.group)
		return err
	})
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		client.Close()
		return nil, kafka.NameRefusal(fmt.Errorf("read the position of group %s: %w", s.group, err), s.acls()...)
	}
	from := kgo.NewOffset().AtStart()
	if position, ok := committed.Lookup(s.topic, 0); ok && position.At >= 0 {
		from = from.At(position.At)
	} else if s.fromEnd {
		from = from.AtEnd()
	}
	client.AddConsumePartitions(map[string]map[int32]kgo.Offset{s.topic: {0: from}})
	return &kafkaChannel{kafkaSettings: s, client: client}, nil
}

func (c *kafkaChannel) poll(log *slog.Logger) (texts [][]byte) {
	fetches := c.client.PollFetches(nil) //nolint:staticcheck // nil is how the client is told not to wait
	if err := fetches.Err(); err != nil && !errors.Is(err, c.logged) {
		c.logged = err
		log.Warn("cannot read signals", "topic", c.topic, "cause", kafka.NameRefusal(err, c.acls()...))
	}
	for r := range fetches.RecordsAll() {
		c.taken, c.logged = r.Offset+1, nil
		if string(r.Key) == c.key {
			texts = append(texts, r.Value)
		} else {
			log.Info("a signal is for another connector, since its key is not topic.prefix", "topic", c.topic, "offset", r.Offset)
		}
	}
	return texts
}

func (c *kafkaChannel) commit(ctx context.Context) error {
	if c.taken == 0 {
		return nil
	}
	var position kadm.Offsets
	position.AddOffset(c.topic, 0, c.taken, -1)
	if err := kafka.Retry(ctx, func() error { return kadm.NewClient(c.client).CommitAllOffsets(ctx, c.group, position) }); err != nil {
		return kafka.NameRefusal(check.Errorf("store the position of group %s: %w", c.group, err).
			WithFix("give signal.kafka.groupId a name that no consumer uses"), c.acls()...)
	}
	c.taken = 0
	return nil
}
