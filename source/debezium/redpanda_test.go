package debezium

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/kafka/auth"
	"github.com/tailrace-cdc/tailrace/internal/kafka/kafkatest"
	"github.com/tailrace-cdc/tailrace/source"
)

const ordersTopic = "shop.public.orders"

// startWithOrders returns a broker whose topic has an insert of each id up to a count.
func startWithOrders(t *testing.T, count int, opts ...kfake.Opt) *kafkatest.Broker {
	const value = `{"schema":{"type":"struct","fields":[{"type":"struct","optional":true,"fields":[{"type":"int32","field":"id"}],"field":"after"},` +
		`{"type":"string","field":"op"},{"type":"map","keys":{"type":"string"},"values":{"type":"string"},"field":"source"}]},` +
		`"payload":{"after":{"id":%d},"op":"c","source":{"connector":"postgresql","db":"shop","schema":"public","table":"orders"}}}`
	broker := kafkatest.Start(t, append(opts, kfake.SeedTopics(1, ordersTopic))...)
	for id := range count {
		broker.Write(ordersTopic, fmt.Sprintf(`{"id":%d}`, id), fmt.Sprintf(value, id))
	}
	return broker
}

func openOnce(t *testing.T, broker *kafkatest.Broker) *Source {
	cfg, err := ParseURL(Scheme+broker.Address.Seeds[0]+"?topics=shop.*", auth.Settings{}, "")
	if err != nil {
		t.Fatal(err)
	}
	cfg.Once, cfg.Logger = true, slog.New(slog.DiscardHandler)
	s, err := Open(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

// tally is a source.Receiver that counts inserts, and keeps the last checkpoint.
type tally struct {
	source.Receiver
	changes int
	at      envelope.Checkpoint
}

func (*tally) Copy(context.Context) error { return nil }
func (*tally) Due() bool                  { return false }

func (r *tally) Change(_ context.Context, c *envelope.Change) error {
	if c.Op == envelope.Create {
		r.changes++
	}
	return nil
}

func (r *tally) Commit(_ context.Context, at envelope.Checkpoint) error {
	r.at = at
	return nil
}

func TestTopicWhoseLastRecordIsGoneIsReadToItsEnd(t *testing.T) {
	t.Parallel()
	broker := startWithOrders(t, 2, kafkatest.WithoutTopicIDs())
	broker.EndWithEmptyBatch(ordersTopic)
	s, ctx := openOnce(t, broker), kafkatest.Patience(t)
	if samples, err := s.Sample(ctx); err != nil || samples[0].Table == nil {
		t.Fatalf("the sample fails, or has no table: %v", err)
	}
	var got tally
	if err := s.Read(ctx, envelope.Checkpoint{}, &got); err != nil || got.changes != 2 {
		t.Fatalf("read %d changes: %v", got.changes, err)
	}
	if unread, err := s.Backlog(ctx, got.at); unread != 0 || err != nil {
		t.Errorf("the backlog is %d: %v", unread, err)
	}
}

// Every in-process cluster has the same cluster id, so each stands for the same cluster at a later time.
func TestTopicKeepsTheIDThatAnUpgradeGivesIt(t *testing.T) {
	t.Parallel()
	var got tally
	read := func(broker *kafkatest.Broker) error {
		return openOnce(t, broker).Read(kafkatest.Patience(t), got.at, &got)
	}
	before, upgraded, recreated := startWithOrders(t, 1, kafkatest.WithoutTopicIDs()), startWithOrders(t, 2), startWithOrders(t, 3)
	if err := errors.Join(read(before), read(upgraded)); err != nil || got.changes != 2 {
		t.Fatalf("read %d changes: %v", got.changes, err)
	}
	if err := read(recreated); err != nil || got.changes != 2 || got.at.Tables[0].Status != envelope.Quarantined {
		t.Errorf("a topic with another id gives %d changes, the status %q and %v", got.changes, got.at.Tables[0].Status, err)
	}
}
