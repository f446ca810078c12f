package remote

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/mirror"
)

// redactedError has another message than the error that it wraps.
type redactedError struct{ error }

func (redactedError) Error() string   { return "***" }
func (e redactedError) Unwrap() error { return e.error }

func TestAHistoryErrorReachesTheClientInItsParts(t *testing.T) {
	history := mirror.HistoryError{Consequence: "a; b is deleted", Fix: "confirm it"}
	for sent, want := range map[error]mirror.HistoryError{history: history, redactedError{history}: {Consequence: "***"}} {
		worker := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusPreconditionRequired)
			_ = json.NewEncoder(w).Encode(Unconfirmed(sent))
		}))
		t.Cleanup(worker.Close)
		admin, err := New(worker.URL, mirror.Config{Name: "shop"})
		if err == nil {
			_, err = admin.Alter(t.Context(), mirror.Alteration{})
		}
		if got, _ := errors.AsType[mirror.HistoryError](err); got != want || err.Error() != sent.Error() {
			t.Errorf("got %#v, want %#v", err, want)
		}
	}
}
