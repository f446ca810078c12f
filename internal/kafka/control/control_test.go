package control

import (
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/sink"
)

func TestSupersededWriterCommitsNothing(t *testing.T) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	claim := func() *Writer {
		w, err := Claim(t.Context(), kafka.Cluster{Seeds: cluster.ListenAddrs()}, "p", "mirror")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(w.Close)
		return w
	}
	cut := func(w *Writer, token string, want error) {
		t.Helper()
		if err := w.AppendCut(t.Context(), &Cut{Epoch: w.Epoch, Position: envelope.Position{Token: token}}); !errors.Is(err, want) {
			t.Fatalf("cut %s: %v", token, err)
		}
	}
	resumesFrom := func(w *Writer, want string) {
		t.Helper()
		if last, err := w.LastCut(t.Context(), w.Epoch); err != nil || last.Position.Token != want {
			t.Fatalf("resumes from %+v, want %s: %v", last, want, err)
		}
	}

	old := claim()
	cut(old, "before", nil)
	live := claim()
	resumesFrom(live, "before")
	cut(old, "too late", sink.ErrFenced)
	cut(live, "pushed along", nil)

	// These claims are enough to put the checkpoint record outside the first search window.
	for range 10 {
		claim()
	}
	cut(live, "too late", sink.ErrFenced)
	resumesFrom(claim(), "pushed along")
}
