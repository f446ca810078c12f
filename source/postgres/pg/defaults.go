package pg

import (
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/tailrace-cdc/tailrace/envelope"
)

var (
	functionCall        = regexp.MustCompile(`^\(?[\w.]+\(.*\)`)
	firstLiteral        = regexp.MustCompile(`'((?:[^']|'')*)'`)
	plainNumber         = regexp.MustCompile(`^-?\d+(\.\d+)?$`)
	dateAndClock        = regexp.MustCompile(`^(\d{4,}-\d\d-\d\d)( [\d:.]+)?(\+00)?( BC)?$`)
	currentTimeKeywords = strings.Fields("current_timestamp current_time current_date localtime localtimestamp")
)

// functionDefaults has the value that Debezium assumes for a default that calls a function, for each type whose
// defaults it reads.
var functionDefaults = map[string]string{
	"bool": "false", "int2": "0", "int4": "0", "int8": "0", "float4": "0", "float8": "0", "numeric": "0.0",
	"bit": "0", "varbit": "0", "text": "", "varchar": "", "bpchar": "", "xml": "", "json": "{}", "jsonb": "{}",
	"uuid": uuid.Nil.String(), "interval": "00:00:00",
	"date": "1970-01-01", "time": "00:00:00", "timestamp": "1970-01-01", "timestamptz": "1970-01-01",
}

// defaultValue reads a column's default as Debezium does, which evaluates
// nothing: it takes the expression's first literal, and a zero for a function.
func defaultValue(expression string, t Type) envelope.Value {
	text, known := functionDefaults[t.BaseName]
	literal := firstLiteral.FindStringSubmatch(expression)
	switch {
	case expression == "" || strings.HasPrefix(expression, "NULL::") || t.OID != t.BaseOID:
		return envelope.Value{}
	case t.Enum:
		if known = literal != nil && strings.HasPrefix(expression, literal[0]+"::"); known {
			text = strings.ReplaceAll(literal[1], "''", "'")
		}
	case functionCall.MatchString(expression) || slices.Contains(currentTimeKeywords, strings.ToLower(expression)):
	case literal != nil:
		text = strings.ReplaceAll(literal[1], "''", "'")
	default:
		text = expression
	}
	if text, ok := canonicalText(text, t); known && ok {
		return envelope.Value{State: envelope.Present, Text: []byte(text)}
	}
	return envelope.Value{}
}

// canonicalText returns a literal as Postgres would print it as a value of the type, and reports whether it is valid.
func canonicalText(text string, t Type) (string, bool) {
	switch p := t.envelopeType(); p.Kind {
	case envelope.Bool:
		return map[bool]string{true: "t", false: "f"}[text == "true"], true
	case envelope.Int16, envelope.Int32, envelope.Int64:
		n, err := strconv.ParseInt(text, 10, 64)
		return strconv.FormatInt(n, 10), err == nil
	case envelope.Float32, envelope.Float64:
		bits := map[envelope.Kind]int{envelope.Float32: 32, envelope.Float64: 64}[p.Kind]
		f, err := strconv.ParseFloat(text, bits)
		return strings.NewReplacer("+Inf", "Infinity", "-Inf", "-Infinity").Replace(strconv.FormatFloat(f, 'e', -1, bits)), err == nil
	case envelope.Decimal:
		if ok := plainNumber.MatchString(text); !ok || p.Precision == 0 {
			return text, ok
		}
		value, _ := new(big.Rat).SetString(text)
		digits, _ := value.FloatPrec()
		return value.FloatString(max(0, p.Scale)), digits <= max(0, p.Scale)
	case envelope.UUID:
		id, err := uuid.Parse(text)
		return id.String(), err == nil
	case envelope.Date, envelope.Timestamp, envelope.TimestampTZ:
		return canonicalDateTime(text, p.Kind), true
	default:
		return text, t.hints().Format != envelope.Bits || strings.Trim(text, "01") == ""
	}
}

// canonicalDateTime casts a literal to a date or a timestamp. Text that it cannot read is left for the encoder to
// reject.
func canonicalDateTime(text string, kind envelope.Kind) string {
	parts := dateAndClock.FindStringSubmatch(text)
	if parts == nil {
		return text
	}
	date, clock, era := parts[1], parts[2], parts[4]
	if clock == "" {
		clock = " 00:00:00"
	}
	switch kind {
	case envelope.Date:
		return date + era
	case envelope.Timestamp:
		return date + clock + era
	default:
		return date + clock + "+00" + era
	}
}
