package pg

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

// ErrorWithSQL returns an error whose fix is a SQL statement. The fix has %s where the statement goes.
func ErrorWithSQL(problem, fix, statement string) error {
	return check.Error{Problem: problem, Fix: fix, Statement: escapeUnprintable(statement)}
}

var quotedText = regexp.MustCompile(`"(?:[^"]|"")*"|'(?:[^']|'')*'`)

// escapeUnprintable uses Unicode escapes in each quoted name or string that a terminal would not show as it is. The
// statement is then one line, and means the same.
func escapeUnprintable(statement string) string {
	return quotedText.ReplaceAllStringFunc(statement, func(quoted string) string {
		if !strings.ContainsFunc(quoted, func(r rune) bool { return !unicode.IsPrint(r) }) {
			return quoted
		}
		escaped := []byte("U&")
		for _, r := range quoted {
			if unicode.IsPrint(r) && r != '\\' {
				escaped = append(escaped, string(r)...)
			} else {
				escaped = fmt.Appendf(escaped, `\+%06X`, r)
			}
		}
		return string(escaped)
	})
}
