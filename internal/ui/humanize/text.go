package humanize

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Quoted quotes a text that has control characters, so that it stays on its line and cannot control a terminal.
func Quoted(text string) string {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return strconv.Quote(text)
	}
	return text
}

// Printable escapes every character that a terminal might act on, or might not show.
func Printable(s string) string {
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if r != utf8.RuneError && strconv.IsPrint(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.Quote(s[:size]), `"`))
		}
		s = s[size:]
	}
	return out.String()
}
