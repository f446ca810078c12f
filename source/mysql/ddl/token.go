package ddl

import (
	"slices"
	"strings"
)

type tokenKind byte

const (
	word tokenKind = iota // a keyword, a bare name or a number
	quoted
	literal
	punctuation
	group // all between two parentheses
)

type token struct {
	kind  tokenKind
	text  string // without quotes and escapes
	inner tokens
}

func (t token) isName() bool { return t.kind == word || t.kind == quoted }

type tokens []token

// at returns the token at an index, or an empty punctuation token past either end.
func (ts tokens) at(i int) token {
	if i < 0 || i >= len(ts) {
		return token{kind: punctuation}
	}
	return ts[i]
}

// is reports whether the token at an index is one of the given keywords or punctuation marks, which are separated by
// spaces.
func (ts tokens) is(i int, choices string) bool {
	t := ts.at(i)
	return (t.kind == word || t.kind == punctuation) && slices.Contains(strings.Fields(choices), strings.ToUpper(t.text))
}

// skip returns the index after a phrase, if that stands at i, and else i.
func (ts tokens) skip(i int, phrase string) int {
	end := i
	for keyword := range strings.FieldsSeq(phrase) {
		if !ts.is(end, keyword) {
			return i
		}
		end++
	}
	return end
}

// names returns the names among the tokens at any depth, except for the names of functions.
func (ts tokens) names() (names []string) {
	for i, t := range ts {
		names = append(names, t.inner.names()...)
		if t.isName() && ts.at(i+1).kind != group {
			names = append(names, t.text)
		}
	}
	return names
}

// has reports whether a phrase stands anywhere outside parentheses.
func (ts tokens) has(phrase string) bool {
	for i := range ts {
		if ts.skip(i, phrase) > i {
			return true
		}
	}
	return false
}

// name reads the table's name at i, and returns the index after it.
func (ts tokens) name(i int, database string) (Name, int) {
	if ts.is(i+1, ".") {
		return Name{ts.at(i).text, ts.at(i + 2).text}, min(i+3, len(ts))
	}
	return Name{database, ts.at(i).text}, min(i+1, len(ts))
}

// split splits the tokens at commas.
func (ts tokens) split() (items []tokens) {
	start := 0
	for i := range ts {
		if ts.is(i, ",") {
			items, start = append(items, ts[start:i]), i+1
		}
	}
	return append(items, ts[start:])
}

func join(items []tokens) (ts tokens) {
	for _, item := range items {
		if len(ts) > 0 && len(item) > 0 {
			ts = append(ts, token{kind: punctuation, text: ","})
		}
		ts = append(ts, item...)
	}
	return ts
}

var escaper = strings.NewReplacer(`\`, `\\`, `'`, `''`)

// String returns the tokens as SQL for the default SQL mode.
func (ts tokens) String() string {
	parts := make([]string, len(ts))
	for i, t := range ts {
		parts[i] = t.text
		switch t.kind {
		case quoted:
			parts[i] = Quote(t.text)
		case literal:
			parts[i] = "'" + escaper.Replace(t.text) + "'"
		case group:
			parts[i] = "(" + t.inner.String() + ")"
		}
	}
	return strings.Join(parts, " ")
}
