package rig

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/tailrace-cdc/tailrace/e2e/internal/peer"
)

// Registry returns the URL of a shared schema registry, which is Apicurio's. It gets one request at a time, because it
// answers 500 if two tests register the same schema at once, and a mirror's retry then repeats records.
var Registry = shared(func(testing.TB) (string, func() error, error) {
	server, err := peer.StartRegistry(context.Background())
	if err != nil {
		return "", nil, err
	}
	var mu sync.Mutex
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: server.Address})
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		proxy.ServeHTTP(w, r)
	}))
	return strings.Replace(server.URL, "http://"+server.Address, front.URL, 1), func() error { front.Close(); return server.Stop() }, nil
})

// InProcessRegistry returns the URL of a stand-in for a single test, which accepts any schema.
func InProcessRegistry(t testing.TB) string {
	registry := srfake.New()
	t.Cleanup(registry.Close)
	return registry.URL()
}

// SecureRegistry starts a front of a registry for a single test. The front wants TLS and a password.
func SecureRegistry(t testing.TB, registry string) *peer.SecureRegistry {
	t.Helper()
	front, err := peer.StartSecureRegistry(registry, t.TempDir())
	must(t, err)
	t.Cleanup(front.Close)
	return front
}

// ClientProperties writes a file for --kafka-config, and returns its path.
func ClientProperties(t testing.TB, lines ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "client.properties")
	must(t, os.WriteFile(path, []byte(strings.Join(lines, "\n")), 0o600))
	return path
}
