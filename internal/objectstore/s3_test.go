package objectstore

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestTornReplyIsTransient(t *testing.T) {
	for name, value := range map[string]string{"AWS_ACCESS_KEY_ID": "key", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_EC2_METADATA_DISABLED": "true", "AWS_PROFILE": ""} {
		t.Setenv(name, value)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("max-keys") {
			_, _ = io.WriteString(w, "<ListBucketResult></ListBucketResult>")
			return
		}
		w.Header().Set("Content-Length", "1000")
		_, _ = io.WriteString(w, "<ListBucketResult><Contents>")
	}))
	defer server.Close()
	store, err := Connect(t.Context(), Location{Bucket: "stage", Endpoint: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Read(t.Context(), store, "object"); !errors.Is(err, ErrUnavailable) {
		t.Error("a read gives", err)
	}
	if _, _, err := store.List(t.Context(), "folder", ""); !errors.Is(err, ErrUnavailable) {
		t.Error("a listing gives", err)
	}
}
