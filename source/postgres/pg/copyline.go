package pg

import (
	"bytes"
	"fmt"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// copyLine parses COPY's text format into buffers that it reuses.
type copyLine struct {
	text []byte
	row  envelope.Row
}

// parse returns the row of one line. The row stays valid until the next call.
func (l *copyLine) parse(line []byte, columns int) (envelope.Row, error) {
	line, ended := bytes.CutSuffix(line, []byte("\n"))
	l.text, l.row = append(l.text[:0], line...), l.row[:0]
	if columns == 0 && len(line) == 0 {
		return envelope.Row{}, nil
	}
	escaped := bytes.IndexByte(l.text, '\\') >= 0
	for field := range bytes.SplitSeq(l.text, []byte("\t")) {
		switch {
		case !escaped:
			l.row = append(l.row, envelope.Value{State: envelope.Present, Text: field})
		case string(field) == `\N`:
			l.row = append(l.row, envelope.Value{})
		default:
			l.row = append(l.row, envelope.Value{State: envelope.Present, Text: unescape(field)})
		}
	}
	if !ended || len(l.row) != columns {
		return nil, fmt.Errorf("the server sent a line of %d values for %d columns", len(l.row), columns)
	}
	return l.row, nil
}

var controlEscapes = [256]byte{'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t', 'v': '\v'}

// unescape resolves a field's backslash escapes in place. COPY TO never writes octal or hex escapes.
func unescape(field []byte) []byte {
	n := bytes.IndexByte(field, '\\')
	if n < 0 {
		return field
	}
	for i := n; i < len(field); i, n = i+1, n+1 {
		c := field[i]
		if c == '\\' && i+1 < len(field) {
			i++
			if c = field[i]; controlEscapes[c] != 0 {
				c = controlEscapes[c]
			}
		}
		field[n] = c
	}
	return field[:n]
}
