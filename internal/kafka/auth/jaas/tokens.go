package jaas

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

// These are the kinds of token. The characters = ; { and } are kinds too, and stand for themselves.
const (
	end    = 0
	word   = 'w'
	quoted = '"'
)

type token struct {
	kind byte
	text string
	line int
}

var (
	// A single slash starts a comment too, as it does for Java's StreamTokenizer.
	gap       = regexp.MustCompile(`^(?:[\x00- ]+|/\*(?s:.*?)(?:\*/|$)|/[^\n]*)`)
	bare      = regexp.MustCompile(`^[\w.$*\x{A0}-\x{10FFFF}-]+`)
	inQuotes  = regexp.MustCompile(`^(?s:"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')`)
	escape    = regexp.MustCompile(`(?s)\\(?:[0-3][0-7]{0,2}|[4-7][0-7]?|.)`)
	lineFeeds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// scan returns the tokens of a text, the last of which is its end.
func scan(text string) (tokens []token, err error) {
	text = lineFeeds.Replace(strings.TrimPrefix(text, "\uFEFF"))
	line := 1
	for text != "" {
		var taken string
		if taken = gap.FindString(text); taken == "" {
			t := token{line: line}
			if taken = bare.FindString(text); taken != "" {
				t.kind, t.text = word, taken
			} else if taken = inQuotes.FindString(text); taken != "" {
				t.kind, t.text = quoted, escape.ReplaceAllStringFunc(taken[1:len(taken)-1], unescape)
			} else if taken = text[:1]; strings.ContainsAny(taken, "=;{}") {
				t.kind = taken[0]
			} else {
				return nil, check.Errorf("line %d has a quote that is not closed, or a sign outside quotes", line).
					WithFix(`write each option as name="value", with \" for a quote and \\ for a backslash`)
			}
			tokens = append(tokens, t)
		}
		line += strings.Count(taken, "\n")
		text = text[len(taken):]
	}
	return append(tokens, token{kind: end, line: line}), nil
}

// unescape decodes C's letter and octal escapes. Before any other character, the backslash is dropped.
func unescape(sequence string) string {
	rest := sequence[1:]
	if n, err := strconv.ParseUint(rest, 8, 8); err == nil {
		return string(rune(n))
	}
	if i := strings.Index("abfnrtv", rest); i >= 0 {
		return "\a\b\f\n\r\t\v"[i : i+1]
	}
	return rest
}
