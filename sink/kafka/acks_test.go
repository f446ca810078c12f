package kafka

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/internal/retry"
)

// Redpanda can give the first two answers when a partition changes its leader.
func TestWhichRejectedWritesAreTriedAgain(t *testing.T) {
	for answer, want := range map[*kerr.Error]bool{
		kerr.OutOfOrderSequenceNumber: true, kerr.UnknownServerError: true, kerr.MessageTooLarge: false, kerr.TopicAuthorizationFailed: false,
	} {
		a := newAcks()
		a.note(&kgo.Record{Topic: "t"}, answer)
		if err := a.err(); err == nil || retry.IsTransient(err) != want {
			t.Errorf("%v: want transient to be %v", err, want)
		}
	}
}
