package converter_test

import (
	"os"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/connect/converter/convertertest"
)

// The interop tests record testdata/java.txt from the Java classes, and check that it is current.
func TestConvertersMatchJavasRecordedOutput(t *testing.T) {
	recorded, err := os.ReadFile("testdata/java.txt")
	if err != nil {
		t.Fatal(err)
	}
	trials := convertertest.Trials(t, convertertest.Cases())
	convertertest.Compare(t, convertertest.Transcript(trials, convertertest.Run(t, trials)), string(recorded))
}
