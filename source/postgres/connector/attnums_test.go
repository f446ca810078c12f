package connector

import (
	"fmt"
	"strings"
	"testing"
)

func TestLoggedColumnsGetTheirAttnums(t *testing.T) {
	// A candidate is written as its known names, with a question mark if the log may lack it.
	for _, c := range []struct{ name, logged, slots, want string }{
		{"unchanged", "id ssn", "id ssn", "[[1] [2]]"},
		{"a name in between", "id tmp note", "id ssn,tax note", "[[1] [2] [3]]"},
		{"swapped names", "id ssn note", "id note ssn", "[[1] [2] [3]]"},
		{"its name went to a later column", "id tax", "id tax,old tax", "[[1] [2]]"},
		{"after a dropped column", "id tmp note", "id ? tax note", "[[1] [3] [4]]"},
		{"before the drop", "id old tmp", "id ? tax", "[[1] [2] [3]]"},
		{"either of two", "id tmp", "id ? tax", "[[1] [2 3]]"},
		{"a dropped table", "id tmp note", "id? ssn? note? ? ?", "[[1] [2] [3]]"},
	} {
		var candidates []attnumCandidate
		for candidate := range strings.FieldsSeq(c.slots) {
			names, optional := strings.CutSuffix(candidate, "?")
			candidates = append(candidates, attnumCandidate{names: strings.Split(names, ","), alwaysLogged: !optional})
		}
		if got := fmt.Sprint(matchColumns(strings.Fields(c.logged), candidates)); got != c.want {
			t.Errorf("%s: %s, want %s", c.name, got, c.want)
		}
	}
}
