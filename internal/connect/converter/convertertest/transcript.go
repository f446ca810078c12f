package convertertest

import (
	"fmt"
	"strings"
	"testing"
)

// Transcript returns a paragraph for each trial, with one line for the trial and one for its outcome.
func Transcript(trials []Trial, outcomes []Outcome) string {
	paragraphs := make([]string, len(trials))
	for i, trial := range trials {
		paragraphs[i] = fmt.Sprintf("%s\n%s", trial, outcomes[i])
	}
	return strings.Join(paragraphs, "\n\n") + "\n"
}

// Compare reports each trial on which two transcripts differ.
func Compare(t testing.TB, got, want string) {
	t.Helper()
	gots, wants := strings.Split(got, "\n\n"), strings.Split(want, "\n\n")
	if len(gots) != len(wants) {
		t.Fatalf("%d trials, want %d", len(gots), len(wants))
	}
	for i := range gots {
		if gots[i] != wants[i] {
			t.Errorf("got %s\nwant %s", gots[i], wants[i])
		}
	}
}
