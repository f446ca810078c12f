package humanize

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Quoted keeps a text on its line, and keeps it from steering a terminal.
func Quoted(text string) string {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return strconv.Quote(text)
	}
	return text
}

// Printable escapes all that a terminal might act on, or not show.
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
