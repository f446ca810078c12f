package schemas

import (
	"fmt"
	"time"
)

// HeaderFormat writes the text of Connect's default header converter, on a JVM whose time zone is UTC. The text is
// nearly JSON, except that a top-level string or bytes value has no quotes, only quotes and backslashes are escaped,
// and a time never has quotes.
type HeaderFormat struct {
	// KeepNulls leaves a struct's null fields null, where Connect gives them their defaults.
	KeepNulls bool
}

// AppendHeaderText appends a header's value exactly as Connect would.
func AppendHeaderText(dst []byte, _ *Schema, v any) []byte { return HeaderFormat{}.Append(dst, v) }

// Append appends a header's value. As in Connect, the text depends on the value alone, and not on its schema.
func (h HeaderFormat) Append(dst []byte, v any) []byte {
	switch v.(type) {
	case string, []byte:
		return AppendJavaString(dst, v)
	default:
		return h.appendPart(dst, v)
	}
}

func (h HeaderFormat) appendPart(dst []byte, v any) []byte {
	switch v := v.(type) {
	case string:
		return appendHeaderString(dst, v)
	case []byte:
		return append(AppendJavaString(append(dst, '"'), v), '"')
	case time.Time:
		return appendHeaderTime(dst, v.UTC())
	case []any:
		dst = append(dst, '[')
		for i, element := range v {
			dst = h.appendPart(separate(dst, i, ","), element)
		}
		return append(dst, ']')
	case Map:
		dst = append(dst, '{')
		for i, e := range v {
			dst = h.appendPart(separate(dst, i, ","), e.Key)
			dst = h.appendPart(append(dst, ':'), e.Value)
		}
		return append(dst, '}')
	case *Struct:
		dst = append(dst, '{')
		for i, f := range v.Schema.Fields {
			dst = appendHeaderString(separate(dst, i, ","), f.Name)
			value := v.Values[i]
			if !h.KeepNulls {
				value = orDefault(f.Schema, value)
			}
			dst = h.appendPart(append(dst, ':'), value)
		}
		return append(dst, '}')
	default:
		return appendJavaScalar(dst, v)
	}
}

func appendHeaderString(dst []byte, text string) []byte {
	dst = append(dst, '"')
	for _, c := range []byte(text) {
		if c == '"' || c == '\\' {
			dst = append(dst, '\\')
		}
		dst = append(dst, c)
	}
	return append(dst, '"')
}

// appendHeaderTime guesses the logical type from the instant, as Connect does. Anything before 2 January 1970 is taken
// for a time of day.
func appendHeaderTime(dst []byte, t time.Time) []byte {
	const clock = "15:04:05.000Z"
	if t.UnixMilli() < millisPerDay {
		return t.AppendFormat(dst, clock)
	}
	dst = fmt.Appendf(dst, "%d-%02d-%02d", t.Year(), t.Month(), t.Day())
	if t.UnixMilli()%millisPerDay == 0 {
		return dst
	}
	return t.AppendFormat(append(dst, 'T'), clock)
}
