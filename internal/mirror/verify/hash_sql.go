package verify

import (
	"fmt"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// An Engine is the SQL with which one database turns values into canonical text, which is the same in every engine.
// Each string is a pattern of an expression, with @ for a value. The canonical text of NULL is NULL.
type Engine struct {
	// Digest is the MD5 of a text's UTF-8, in hexadecimal. Printed is a value as the engine prints it.
	Digest, Printed string
	// Number reads 15 hexadecimal digits as an integer.
	Number string
	// Ordered makes hexadecimal digits sort as their bytes do.
	Ordered string
	// Double turns a 32-bit float into the double that has the same shortest decimal form.
	Double string
	// Kinds has the canonical text of decimals, dates, times and timestamps. For Bytes it has the text to digest.
	Kinds map[envelope.Kind]string
	// Document is the text of a JSON document in a target.
	Document string
	// Reorders is set if a target loses a document's layout and key order, and the 17th digit of a float in it.
	Reorders bool

	// The rest is for a target, in which a source may look up rows.

	// Literal quotes a text. Bytewise is a stored text that compares byte by byte.
	Literal  func(string) string
	Bytewise string
	// Constants makes a date, a time or a timestamp from its canonical text, and Bytes from a Literal of hexadecimal digits.
	Constants map[envelope.Kind]string
	// IsEnd is true of an infinity, and of the time 24:00. It lacks the kinds in which a target stores them as other values.
	IsEnd map[envelope.Kind]string
}

// A SourceEngine is the Engine of a source that hashes its own rows, with the SQL that maps values as the mirror does.
type SourceEngine struct {
	Engine *Engine
	// Column returns an expression for a column of the table t, which the mirror stores as the given kind. An unbounded
	// decimal that is stored as a number has no zeros at the end of its fraction.
	Column func(column envelope.Column, mirroredAs envelope.Kind) string
	// Document returns an expression for the text that a mirror in the given engine has of a JSON document or an array.
	Document func(t envelope.Type, value string, mirror *Engine) string
}

// The canonical text of infinity is the last or first moment of the years 1 to 9999, and that of 24:00 is the last
// moment of a day, because most targets can hold no more.
const (
	LastMicros  = "253402300799999999"
	FirstMicros = "-62135596800000000"
	LastDay     = "2932896"
	FirstDay    = "-719162"
	LastOfDay   = "86399999999"
)

// Ends returns the canonical texts of a kind's two infinities. For a Time, the last is that of 24:00.
func Ends(kind envelope.Kind) (first, last string) {
	switch kind {
	case envelope.Date:
		return FirstDay, LastDay
	case envelope.Time:
		return FirstMicros, LastOfDay
	default:
		return FirstMicros, LastMicros
	}
}

// Substitute replaces each @ of a pattern with a value.
func Substitute(pattern, value string) string { return strings.ReplaceAll(pattern, "@", value) }

// Bounded returns a pattern that gives high for the value highest, low for the value lowest, and finite for any other.
func Bounded(highest, high, lowest, low, finite string) string {
	return fmt.Sprintf("CAST(CASE WHEN @ = %s THEN %s WHEN @ = %s THEN %s ELSE %s END AS VARCHAR)", highest, high, lowest, low, finite)
}

// No two engines print floats alike, so a float's canonical text is a power of two and a whole multiple. The 0.37 keeps
// the rounding of the logarithm away from the values that people store.
const (
	exponent  = "LEAST(1023, FLOOR(LN(ABS(@)) / LN(2) + 0.37))"
	floatText = "CASE WHEN @ = 0 THEN '0' WHEN @ = CAST('NaN' AS DOUBLE PRECISION) THEN 'nan' " +
		"WHEN @ = CAST('inf' AS DOUBLE PRECISION) THEN 'inf' WHEN @ = CAST('-inf' AS DOUBLE PRECISION) THEN '-inf' " +
		"WHEN @ IS NOT NULL THEN CAST(CAST(" + exponent + " AS BIGINT) AS VARCHAR) || ':' || CAST(CAST(@ / POWER(2, " + exponent + ") * POWER(2, 54) AS BIGINT) AS VARCHAR) END"
	// DecimalText is the canonical text of a decimal, in SQL that every engine accepts.
	DecimalText = "CASE WHEN @ < 0 THEN '-' ELSE '' END || LTRIM(CAST(ABS(@) AS VARCHAR), '0')"
	// trimScaleSQL is TrimScale in SQL.
	trimScaleSQL = "CASE WHEN (@) LIKE '%.%' THEN RTRIM(RTRIM(@, '0'), '.') ELSE @ END"
)

// TrimScale removes the zeros at the end of a decimal's fraction, so that 1.50 reads as 1.5 does.
func TrimScale(text string) string {
	if !strings.Contains(text, ".") {
		return text
	}
	return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
}

// CanonicalText returns an expression for the canonical text of a value of any kind but JSON.
func (e *Engine) CanonicalText(kind envelope.Kind, value string) string {
	switch kind {
	case envelope.Bool:
		return Substitute("CASE WHEN @ THEN 't' WHEN NOT @ THEN 'f' END", value)
	case envelope.Int16, envelope.Int32, envelope.Int64:
		return Substitute("CAST(@ AS VARCHAR)", value)
	case envelope.Float32:
		return Substitute(floatText, Substitute(e.Double, value))
	case envelope.Float64:
		return Substitute(floatText, value)
	case envelope.Text, envelope.UUID:
		return Substitute(e.Digest, Substitute(e.Printed, value))
	case envelope.Bytes:
		return Substitute(e.Digest, Substitute(e.Kinds[kind], value))
	default:
		return Substitute(e.Kinds[kind], value)
	}
}

// hash returns an expression for the MD5 of several canonical texts.
func (e *Engine) hash(texts []string) string {
	const mostArguments = 50 // Some engines accept no more than 100 arguments.
	groups := []string{"''"}
	for len(texts) > 0 {
		n := min(mostArguments, len(texts))
		groups, texts = append(groups, "CONCAT_WS('|', COALESCE("+strings.Join(texts[:n], ", '~'), COALESCE(")+", '~'))"), texts[n:]
	}
	return "MD5(CONCAT_WS('|', " + strings.Join(groups, ", ") + "))"
}
