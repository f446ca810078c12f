// Package rig sets up mirrors for the end-to-end tests, which drive the built
// binary as a user would, and judges them by their source.
package rig

import (
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// Patience is how long anything may take before its test fails. It is there
// to end a hang, and says nothing about speed.
var Patience = 4 * time.Minute

var (
	cleanupsMu sync.Mutex
	cleanups   []func() error
)

// Main runs the tests, and then stops the servers that they shared.
func Main(m *testing.M) int {
	flag.DurationVar(&Patience, "patience", Patience, "how long anything may take before its test fails")
	for _, name := range []string{"AWS_EC2_METADATA_DISABLED", "SNOWFLAKE_DISABLE_PLATFORM_DETECTION"} {
		if err := os.Setenv(name, "true"); err != nil {
			panic(err)
		}
	}
	flag.Parse()
	if *givenBrokers != "" {
		cleanup, err := useGivenKafka()
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			return 1
		}
		cleanups = append(cleanups, cleanup)
	}
	code := m.Run()
	for _, cleanup := range slices.Backward(cleanups) {
		if err := cleanup(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			code = 1
		}
	}
	return code
}

// shared starts something for the first test that asks, and keeps it for the
// rest. If it cannot be started, every test that needs it fails.
func shared[T any](start func(testing.TB) (T, func() error, error)) func(testing.TB) T {
	var once sync.Once
	var value T
	err := errors.New("an earlier test failed to start a shared server")
	return func(t testing.TB) T {
		t.Helper()
		once.Do(func() {
			var cleanup func() error
			if value, cleanup, err = start(t); err == nil {
				cleanupsMu.Lock()
				defer cleanupsMu.Unlock()
				cleanups = append(cleanups, cleanup)
			}
		})
		must(t, err)
		return value
	}
}

// Eventually waits for a check to pass.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	for deadline, pause := time.Now().Add(Patience), 20*time.Millisecond; ; pause = min(2*pause, 300*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(pause)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// namePrefix starts every UniqueName.
var namePrefix = "t"

// UniqueName returns a name fit for a database, a role, a topic or a mirror.
func UniqueName() string { return namePrefix + strings.ToLower(rand.Text()[:10]) }
