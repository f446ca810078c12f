package ddl

import (
	"regexp"
	"strings"
)

// These are the bits of sql_mode that change how a statement is read.
const (
	realAsFloat        = 1 << 0
	ansiQuotes         = 1 << 2
	noBackslashEscapes = 1 << 20
)

var (
	// The text in a version comment counts as SQL. Before the server logs a statement, it turns the version comments
	// that it did not run into plain ones.
	versionComment = regexp.MustCompile(`^/\*M?!\d{0,6}`)
	blank          = regexp.MustCompile(`^(?:\s+|(?:#|--\s)[^\n]*|/\*(?s:.*?)\*/|\*/|;)`)
	number         = regexp.MustCompile(`^(?:\d+\.\d*|\.\d+|\d+)(?:[eE][-+]?\d+)?`)
	bareWord       = regexp.MustCompile(`^[\w$\x{80}-\x{10FFFF}]+`)
	escapes        = map[byte]string{'0': "\x00", 'b': "\b", 'n': "\n", 'r': "\r", 't': "\t", 'Z': "\x1a", '%': `\%`, '_': `\_`}
)

type lexer struct {
	rest string
	Session
}

// tokens reads up to the end of the text, or up to the closing parenthesis of the current group.
func (l *lexer) tokens() (ts tokens) {
	for l.rest != "" {
		if ((l.MariaDB || !strings.HasPrefix(l.rest, "/*M")) && l.take(versionComment) != "") || l.take(blank) != "" {
			continue
		}
		switch c := l.rest[0]; {
		case c == ')':
			l.rest = l.rest[1:]
			return ts
		case c == '(':
			l.rest = l.rest[1:]
			ts = append(ts, token{kind: group, inner: l.tokens()})
		case c == '`' || (c == '"' && l.SQLMode&ansiQuotes != 0):
			ts = append(ts, token{kind: quoted, text: l.unquote(false)})
		case c == '\'' || c == '"':
			ts = append(ts, token{kind: literal, text: l.unquote(l.SQLMode&noBackslashEscapes == 0)})
		default:
			ts = append(ts, l.bare())
		}
	}
	return ts
}

func (l *lexer) take(pattern *regexp.Regexp) string {
	found := pattern.FindString(l.rest)
	l.rest = l.rest[len(found):]
	return found
}

// bare reads a word, which may start with digits, or a number, or a punctuation mark.
func (l *lexer) bare() token {
	size := len(number.FindString(l.rest))
	if bareWord.MatchString(l.rest[size:]) {
		size = len(bareWord.FindString(l.rest))
	}
	t := token{kind: word}
	if size == 0 {
		t.kind, size = punctuation, 1
	}
	t.text, l.rest = l.rest[:size], l.rest[size:]
	return t
}

func (l *lexer) unquote(backslashes bool) string {
	var text strings.Builder
	quote, i := l.rest[0], 1
	for ; i < len(l.rest); i++ {
		c, last := l.rest[i], i+1 == len(l.rest)
		if c == quote && (last || l.rest[i+1] != quote) {
			break
		}
		if c == quote || (c == '\\' && backslashes && !last) {
			if i++; c != quote && escapes[l.rest[i]] != "" {
				text.WriteString(escapes[l.rest[i]])
				continue
			}
		}
		text.WriteByte(l.rest[i])
	}
	l.rest = l.rest[min(i+1, len(l.rest)):]
	return text.String()
}
