package rig

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/tailrace-cdc/tailrace/e2e/internal/peer"
)

// Registry returns the URL of a shared schema registry, which is Apicurio's.
var Registry = shared(func(testing.TB) (string, func() error, error) {
	server, err := peer.StartRegistry(context.Background())
	if err != nil {
		return "", nil, err
	}
	return server.URL, server.Stop, nil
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
