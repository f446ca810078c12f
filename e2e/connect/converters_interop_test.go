//go:build interop

package connect

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/peer"
	"github.com/tailrace-cdc/tailrace/e2e/internal/scenario"
	"github.com/tailrace-cdc/tailrace/internal/connect/converter/convertertest"
)

var recordConverters = flag.Bool("record-converters", false, "write what the Java converters produce to internal/connect/converter/testdata")

// converterCases are the records that the converters are compared on.
func converterCases(t *testing.T) []convertertest.Case {
	cases := convertertest.Cases()
	for _, s := range slices.Concat(scenario.Load(t, "testdata/scenarios"), scenario.Load(t, "testdata/scenarios/extended")) {
		if slices.Contains([]string{"types.defaults", "types.connect", "types.structured", "defaults.defaults", "postgis.defaults", "changes.1.9"}, s.Name) {
			for i, value := range s.RecordedValues(t) {
				cases = append(cases, convertertest.Case{Name: fmt.Sprint(s.Name, " ", i), JSON: value})
			}
		}
	}
	return cases
}

func javaTranscript(t *testing.T, trials []convertertest.Trial) string {
	outcomes, err := peer.Convert(t.Context(), trials)
	if err != nil {
		t.Fatal(err)
	}
	return convertertest.Transcript(trials, outcomes)
}

func TestConvertersMatchJava(t *testing.T) {
	t.Parallel()
	trials := convertertest.Trials(t, converterCases(t))
	convertertest.Compare(t, convertertest.Transcript(trials, convertertest.Run(t, trials)), javaTranscript(t, trials))
}

// The tests that run without a JVM go by this file.
func TestRecordedConvertersAreJavas(t *testing.T) {
	t.Parallel()
	const path = "../../internal/connect/converter/testdata/java.txt"
	live := javaTranscript(t, convertertest.Trials(t, convertertest.Cases()))
	if *recordConverters {
		if err := os.WriteFile(path, []byte(live), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	recorded, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	convertertest.Compare(t, string(recorded), live)
}
