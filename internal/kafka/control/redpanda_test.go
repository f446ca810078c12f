package control

import (
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/kafka/kafkatest"
	"github.com/tailrace-cdc/tailrace/internal/retry"
)

func claimOn(t *testing.T, broker *kafkatest.Broker) *Writer {
	w, err := Claim(t.Context(), broker.Address, "p", "mirror")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(w.Close)
	return w
}

func TestLastEntryThatCompactionHasRemovedIsAGap(t *testing.T) {
	broker := kafkatest.Start(t, kafkatest.WithoutTopicIDs())
	w := claimOn(t, broker)
	broker.EndWithEmptyBatch(Topic("p"))
	if _, err := w.LastCut(kafkatest.Patience(t), w.Epoch+2); !errors.Is(err, envelope.ErrNeedsSnapshot) {
		t.Errorf("got %v", err)
	}
}

func TestBrokersInternalErrorIsTransient(t *testing.T) {
	broker := kafkatest.Start(t)
	w := claimOn(t, broker)
	broker.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.UnknownServerError})
	if err := w.AppendCut(kafkatest.Patience(t), &Cut{Epoch: w.Epoch}); !retry.IsTransient(err) {
		t.Errorf("got %v", err)
	}
}
