package check

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestAnErrorPrintsItsFixAndWrapsItsCause(t *testing.T) {
	err := Errorf("read %s: %w", "a.json", io.EOF).WithFix("restore %s", "it")
	if got, want := err.Error(), "read a.json: EOF; restore it"; got != want || !errors.Is(err, io.EOF) {
		t.Errorf("got %q, want %q wrapping io.EOF", got, want)
	}
}

func TestReportShowsTheFixApartFromTheProblem(t *testing.T) {
	noKey := Errorf("table t has no key").WithFix("add one")
	grant := Error{Problem: "role r may not read t", Fix: RunStatement, Statement: "GRANT SELECT ON t TO r"}
	for name, c := range map[string]struct {
		err  error
		want []Finding
	}{
		"a fix":                  {noKey, []Finding{{"a", Problem, "table t has no key", "add one"}}},
		"context before it":      {fmt.Errorf("open: %w", noKey), []Finding{{"a", Problem, "open: table t has no key", "add one"}}},
		"text after it":          {fmt.Errorf("%w (twice)", noKey), []Finding{{"a", Problem, "table t has no key; add one (twice)", ""}}},
		"a semicolon of no fix":  {errors.New(`no table "a; b"`), []Finding{{"a", Problem, `no table "a; b"`, ""}}},
		"a semicolon in the fix": {Errorf("p").WithFix(`drop "a; b"`), []Finding{{"a", Problem, "p", `drop "a; b"`}}},
		"a secret":               {Errorf("hunter2 is wrong").WithFix("replace hunter2"), []Finding{{"a", Problem, "*** is wrong", "replace ***"}}},
		"several, one tolerable": {errors.Join(Tolerate(noKey), grant), []Finding{
			{"a", Warning, "table t has no key", "add one"}, {"a", Problem, "role r may not read t", "GRANT SELECT ON t TO r;"},
		}},
	} {
		n := NewNotes("a", strings.NewReplacer("hunter2", "***").Replace)
		n.Report(c.err)
		if diff := cmp.Diff(c.want, n.Findings()); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestALoggedWarningBecomesAFindingWithItsFix(t *testing.T) {
	n := NewNotes("tables", nil)
	n.Logger().Info("read the catalog")
	n.Logger().Warn("the column is not sent", "column", "c", "fix", "upgrade Postgres")
	if diff := cmp.Diff([]Finding{{"tables", Warning, "column c: the column is not sent", "upgrade Postgres"}}, n.Findings()); diff != "" {
		t.Error(diff)
	}
}
