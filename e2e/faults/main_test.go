//go:build interop

// Package faults puts a known workload through each path while things break,
// and holds the result to what the path promises. docs/internals/testing.md describes it.
package faults

import (
	"os"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

func TestMain(m *testing.M) {
	rig.Patience = 5 * time.Minute // for a start, a timeout and a backlog in a row
	os.Exit(rig.Main(m))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
