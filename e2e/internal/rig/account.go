package rig

import (
	"context"
	"net/url"
	"os"
	"os/exec"
	"testing"
)

// Setting returns an environment variable that the test cannot do without.
func Setting(t testing.TB, name string) string {
	t.Helper()
	value := os.Getenv(name)
	if value == "" {
		t.Fatalf("%s is not set; see docs/internals/testing.md", name)
	}
	return value
}

// Account is a Setup's target: a new database in a real Snowflake account,
// which is dropped afterwards.
func Account(m *Mirror) string {
	home := Setting(m.t, "TAILRACE_TEST_SNOWFLAKE")
	target, err := url.Parse(home)
	if err != nil {
		m.t.Fatal("TAILRACE_TEST_SNOWFLAKE is not a URL")
	}
	Run(m.t, "sql", "--target", home, "CREATE DATABASE "+m.Database()).MustSucceed(m.t)
	m.t.Cleanup(func() { // by now the test's own context has ended
		drop := exec.CommandContext(context.Background(), binary(m.t), "sql", "--target", home, "DROP DATABASE "+m.Database())
		if output, err := drop.CombinedOutput(); err != nil {
			m.t.Errorf("database %s is left, with a running task: %s", m.Database(), output)
		}
	})
	target.Path = "/" + m.Database()
	return target.String()
}
