package properties

import (
	"bytes"
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/magiconair/properties"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

var (
	// escapedPair matches a surrogate pair. It matches other escapes too, so that \\u is never mistaken for the start
	// of a pair.
	escapedPair = regexp.MustCompile(`(?i)\\u(d[89ab][0-9a-f]{2})\\u(d[c-f][0-9a-f]{2})|\\.`)
	lineNumber  = regexp.MustCompile(`Line (\d+)`)
)

// joinLines joins each line that ends in a backslash with the next, because the library supports that only within a
// value. It adds empty lines after a joined line, so that later lines keep their numbers.
func joinLines(text []byte) (joined []byte) {
	start, spanned := 0, 0
	for line := range bytes.SplitSeq(text, []byte("\n")) {
		line = bytes.TrimLeft(line, " \t\f")
		comment := len(joined) == start && len(line) > 0 && (line[0] == '#' || line[0] == '!')
		backslashes := len(line) - len(bytes.TrimRight(line, `\`))
		spanned++
		if backslashes%2 == 1 && !comment {
			joined = append(joined, line[:len(line)-1]...)
			continue
		}
		joined = append(append(joined, line...), bytes.Repeat([]byte("\n"), spanned)...)
		start, spanned = len(joined), 0
	}
	return append(joined, '\n')
}

// parseProperties parses a Java properties file.
func parseProperties(text []byte) (Set, error) {
	// The library decodes each half of a surrogate pair separately, which loses the character.
	text = escapedPair.ReplaceAllFunc(joinLines(text), func(escape []byte) []byte {
		if len(escape) < len(`\uD800\uDC00`) {
			return escape
		}
		high, _ := strconv.ParseInt(string(escape[2:6]), 16, 32)
		low, _ := strconv.ParseInt(string(escape[8:]), 16, 32)
		return utf8.AppendRune(nil, utf16.DecodeRune(rune(high), rune(low)))
	})
	parsed, err := (&properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}).LoadBytes(text)
	if err != nil {
		return nil, check.Errorf("%s is not key=value", strings.ToLower(cmp.Or(lineNumber.FindString(err.Error()), "a line"))).
			WithFix(`write a backslash as \\`)
	}
	if parsed.Len() > maxKeys {
		return nil, errTooManyKeys
	}
	return parsed.Map(), nil
}
