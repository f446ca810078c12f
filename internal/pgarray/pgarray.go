// Package pgarray converts Postgres's text form of an array, such as {1,NULL,"a b"}, to JSON.
package pgarray

import "bytes"

// maxDimensions is Postgres's own limit.
const maxDimensions = 6

// Writer writes the arrays of one type. It is not safe for concurrent use.
type Writer struct {
	Delimiter byte
	// Element appends the JSON of an element, or returns false if the element has no JSON form.
	Element func(dst, text []byte) ([]byte, bool)
	// NoNulls makes a NULL element a failure.
	NoNulls bool

	unquoted []byte
}

// Split separates an array's bounds, as in [0:1][1:2], from its elements. The bounds are empty if every dimension
// starts at 1.
func Split(text []byte) (bounds, elements []byte) {
	start := max(0, bytes.IndexByte(text, '{'))
	return text[:max(0, start-1)], text[start:]
}

// Append appends the elements as JSON, nested as deep as the array has dimensions. It returns false if an element
// cannot be written, or if the text is not an array.
func (w *Writer) Append(dst, elements []byte) (_ []byte, ok bool) {
	dst, rest, ok := w.appendDimension(dst, elements, 1)
	return dst, ok && len(rest) == 0
}

func (w *Writer) appendDimension(dst, text []byte, dimension int) (_, rest []byte, ok bool) {
	if len(text) < len("{}") || text[0] != '{' || dimension > maxDimensions {
		return dst, nil, false
	}
	if text[1] == '}' {
		return append(dst, "[]"...), text[2:], true
	}
	for mark := byte('['); ; mark = ',' {
		dst, text, ok = w.appendItem(append(dst, mark), text[1:], dimension)
		switch {
		case !ok || len(text) == 0 || (text[0] != '}' && text[0] != w.Delimiter):
			return dst, nil, false
		case text[0] == '}':
			return append(dst, ']'), text[1:], true
		}
	}
}

func (w *Writer) appendItem(dst, text []byte, dimension int) (_, rest []byte, ok bool) {
	switch {
	case len(text) == 0:
		return dst, nil, false
	case text[0] == '{':
		return w.appendDimension(dst, text, dimension+1)
	case text[0] == '"':
		w.unquoted, rest = Unquote(w.unquoted[:0], text[1:])
		dst, ok = w.Element(dst, w.unquoted)
		return dst, rest, ok
	}
	end := 0
	for end < len(text) && text[end] != w.Delimiter && text[end] != '}' {
		end++
	}
	if string(text[:end]) == "NULL" {
		return append(dst, "null"...), text[end:], !w.NoNulls
	}
	dst, ok = w.Element(dst, text[:end])
	return dst, text[end:], ok && end > 0
}

// Unquote appends the unescaped text up to its closing quote, and returns the rest of the text. The rest is nil if
// there is no closing quote.
func Unquote(dst, text []byte) (element, rest []byte) {
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == '"':
			return dst, text[i+1:]
		case text[i] == '\\' && i+1 < len(text):
			i++
		}
		dst = append(dst, text[i])
	}
	return dst, nil
}
