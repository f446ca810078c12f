package verify

import (
	"fmt"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// An Engine spells values as text that is the same in every engine. A value is an
// expression, and its spelling is NULL if it is.
type Engine struct {
	// digest is the MD5, in hexadecimal, of a value's UTF-8, and printed that value as the engine prints it.
	digest, printed string
	// number is 15 hexadecimal digits as an integer.
	number string
	// ordered is hexadecimal digits that sort as their bytes do.
	ordered string
	// double is a float of 32 bits as the double that its shortest decimal is.
	double string
	// kinds are spellings, but for Bytes, which is the text to digest.
	kinds map[envelope.Kind]string
	// document is the text of one. In Postgres it depends on the mirror.
	document string
	// reorders is set if a document loses its layout, and the 17th digit of a float.
	reorders bool
}

// Infinity is spelt as the last or first moment of the years 1 to 9999, and 24:00 as the last of a day, since most targets hold no more.
const (
	lastMicros, firstMicros = "253402300799999999", "-62135596800000000"
	lastDay, firstDay       = "2932896", "-719162"
	lastOfDay               = "86399999999"
)

// fill puts a value for each @ of a pattern.
func fill(pattern, value string) string { return strings.ReplaceAll(pattern, "@", value) }

func bounded(highest, high, lowest, low, finite string) string {
	return fmt.Sprintf("CAST(CASE WHEN @ = %s THEN %s WHEN @ = %s THEN %s ELSE %s END AS VARCHAR)", highest, high, lowest, low, finite)
}

// No two engines print floats alike, so a float is spelt as a power of two and a whole
// multiple. The 0.37 keeps a logarithm's rounding away from the values that people store.
const (
	exponent      = "LEAST(1023, FLOOR(LN(ABS(@)) / LN(2) + 0.37))"
	floatSpelling = "CASE WHEN @ = 0 THEN '0' WHEN @ = CAST('NaN' AS DOUBLE PRECISION) THEN 'nan' " +
		"WHEN @ = CAST('inf' AS DOUBLE PRECISION) THEN 'inf' WHEN @ = CAST('-inf' AS DOUBLE PRECISION) THEN '-inf' " +
		"WHEN @ IS NOT NULL THEN CAST(CAST(" + exponent + " AS BIGINT) AS VARCHAR) || ':' || CAST(CAST(@ / POWER(2, " + exponent + ") * POWER(2, 54) AS BIGINT) AS VARCHAR) END"
	decimalSpelling = "CASE WHEN @ < 0 THEN '-' ELSE '' END || LTRIM(CAST(ABS(@) AS VARCHAR), '0')"
)

// spell does not know documents.
func (e *Engine) spell(kind envelope.Kind, value string) string {
	switch kind {
	case envelope.Bool:
		return fill("CASE WHEN @ THEN 't' WHEN NOT @ THEN 'f' END", value)
	case envelope.Int16, envelope.Int32, envelope.Int64:
		return fill("CAST(@ AS VARCHAR)", value)
	case envelope.Float32:
		return fill(floatSpelling, fill(e.double, value))
	case envelope.Float64:
		return fill(floatSpelling, value)
	case envelope.Text, envelope.UUID:
		return fill(e.digest, fill(e.printed, value))
	case envelope.Bytes:
		return fill(e.digest, fill(e.kinds[kind], value))
	default:
		return fill(e.kinds[kind], value)
	}
}

// hash returns the digest of spellings.
func (e *Engine) hash(spellings []string) string {
	const mostArguments = 50 // Postgres takes 100
	groups := []string{"''"}
	for len(spellings) > 0 {
		n := min(mostArguments, len(spellings))
		groups, spellings = append(groups, "CONCAT_WS('|', COALESCE("+strings.Join(spellings[:n], ", '~'), COALESCE(")+", '~'))"), spellings[n:]
	}
	return "MD5(CONCAT_WS('|', " + strings.Join(groups, ", ") + "))"
}
