//go:build interop

// Package hardened tests the whole pipeline as a careful company sets it up: TLS on every connection, SCRAM and ACLs on
// Kafka, a schema registry with a password, a database role that owns nothing, and S3 credentials that expire.
package hardened

import (
	"os"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
