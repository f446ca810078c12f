package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/kafka/control"
)

// Drop deletes the mirror's own topics, and the topics of the given tables. It returns a line for each topic that it
// deleted, and is safe to run again.
func (s *Sink) Drop(ctx context.Context, tables []*envelope.Table) (done []string, err error) {
	if _, err := s.Claim(ctx); err != nil { // Claim rejects a prefix that another mirror has taken since.
		return nil, err
	}
	var topics []string
	for _, t := range tables {
		topics = append(topics, control.DataTopic(s.cfg.Prefix, t))
	}
	for _, topic := range append(topics, control.SupersededKeysTopic(s.cfg.Prefix), control.Topic(s.cfg.Prefix)) {
		switch _, err := kadm.NewClient(s.client).DeleteTopic(ctx, topic); {
		case err == nil:
			done = append(done, "deleted topic "+topic)
		case !errors.Is(err, kerr.UnknownTopicOrPartition):
			return done, kafka.Classify(fmt.Errorf("delete topic %s: %w", topic, err), kafka.Delete.OnTopic(topic))
		}
	}
	return done, nil
}
