package java

import (
	"os"
	"strconv"
	"strings"
	"testing"
)

func TestPatternsAgreeWithJava(t *testing.T) {
	table, err := os.ReadFile("testdata/patterns.tsv")
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range strings.Split(strings.TrimSuffix(string(table), "\n"), "\n")[1:] {
		columns := strings.SplitN(line, "\t", 4)
		got, err := answer(columns[0], columns[1], columns[2])
		if err != nil {
			got = "error\t"
		}
		if got != columns[3] {
			t.Errorf("%q: got %q (%v), want %q", columns[:3], got, err, columns[3])
		}
	}
}

func answer(expr, input, text string) (string, error) {
	p, err := Compile(expr)
	if err != nil {
		return "", err
	}
	r, err := p.Replacement(text)
	if err != nil {
		return "", err
	}
	matches, err := p.Matches(input)
	if err != nil {
		return "", err
	}
	replaced, err := r.ReplaceFirst(input)
	return strconv.FormatBool(matches) + "\t" + replaced, err
}

func TestCompileFoldFoldsOnlyASCII(t *testing.T) {
	p, err := CompileFold(`public\.[a-c]é`)
	if err != nil {
		t.Fatal(err)
	}
	for input, want := range map[string]bool{"PUBLIC.Bé": true, "public.bÉ": false} {
		if got, _ := p.Matches(input); got != want {
			t.Errorf("%s: got %v", input, got)
		}
	}
}

func TestUnsupportedSyntaxIsRejected(t *testing.T) {
	for _, expr := range []string{`(?U)\w`, `(?d).`, `\p{javaLowerCase}`, `\p{InGreek}`} {
		if _, err := Compile(expr); err == nil {
			t.Errorf("%s is accepted", expr)
		}
	}
}

func TestRunawayMatchEnds(t *testing.T) {
	p, err := Compile(`(\w+\w?)*(?<!a)`)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := p.Matches(strings.Repeat("a", 200)); err == nil || !strings.Contains(err.Error(), "backtracks") {
		t.Errorf("got %v", err)
	}
}

func FuzzPattern(f *testing.F) {
	f.Add(`(?<a>[\w&&[^b]]+)\Q.\E(?i:é)`, "a.é", "${a}$1")
	f.Fuzz(func(_ *testing.T, expr, input, text string) { _, _ = answer(expr, input, text) })
}
