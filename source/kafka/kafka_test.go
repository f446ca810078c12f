package kafka

import (
	"context"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/kafka/control"
	"github.com/tailrace-cdc/tailrace/source"
)

// idleReceiver fails the test if the source waits for entries instead of returning.
type idleReceiver struct {
	source.Receiver
	t *testing.T
}

func (r idleReceiver) Due() bool {
	r.t.Fatal("the source goes on reading after Finish")
	return false
}

func (idleReceiver) Commit(context.Context, envelope.Checkpoint) error { return nil }

func TestFinishEndsAnEmptyControlTopic(t *testing.T) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, control.Topic("p")))
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	s, err := Open(t.Context(), Config{Brokers: cluster.ListenAddrs(), Prefix: "p"})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	if err := s.Finish(t.Context()); err != nil {
		t.Fatal(err)
	}
	if err := s.Read(t.Context(), envelope.Checkpoint{}, idleReceiver{t: t}); err != nil {
		t.Error(err)
	}
}
