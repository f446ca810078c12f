// Package golden compares what a test produces with a file under testdata/golden.
//
// Golden files pin generated SQL and stored formats, which must not change by accident.
// After an intended change, run the package's tests with -update and review the diff.
package golden

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite the golden files with what the tests produce")

// Check fails the test unless got equals the file testdata/golden/name. With -update it rewrites the file.
func Check(t testing.TB, name string, got string) {
	t.Helper()
	file := path(name)
	if *update {
		if err := os.MkdirAll(filepath.Dir(file), 0o750); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte(got), 0o600); err != nil {
			t.Fatal(err)
		}
		return
	}
	want, err := os.ReadFile(file)
	if err != nil {
		t.Errorf("%v; run the test with -update to create the file", err)
		return
	}
	if diff := cmp.Diff(strings.Split(string(want), "\n"), strings.Split(got, "\n")); diff != "" {
		t.Errorf("%s differs (-file +got); if the change is intended, run the test with -update:\n%s", file, diff)
	}
}

func path(name string) string {
	return filepath.Join("testdata", "golden", filepath.FromSlash(name))
}
