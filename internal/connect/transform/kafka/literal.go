package kafka

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/java"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// literalTimes holds the formats in which a literal is a date or a time. Connect chooses the format by the text's
// length.
var literalTimes = map[int]struct{ pattern, target string }{
	len("2006-01-02"):               {"yyyy-MM-dd", "Date"},
	len("15:04:05.000Z"):            {"HH:mm:ss.SSS'Z'", "Time"},
	len("2006-01-02T15:04:05.000Z"): {"yyyy-MM-dd'T'HH:mm:ss.SSS'Z'", "Timestamp"},
}

// literalHead matches the text before the first of Connect's delimiters. If two colons follow, as in a time, the match
// extends through them.
var literalHead = regexp.MustCompile(`^([^",:\[\]{}]*)(?:(?::[^",:\[\]{}]*){2})?`)

// parseLiteral guesses the type of a text as Connect's Values.parseString does. That method looks only at the start of
// the text, so 10:30 is the number 10.
func parseLiteral(text string) (record.Datum, error) {
	switch {
	case text == "null":
		return record.Datum{}, nil
	case text == "true" || text == "false":
		return record.Datum{Schema: &schemas.Schema{Type: schemas.TypeBoolean}, Value: text == "true"}, nil
	case strings.HasPrefix(text, "[") || strings.HasPrefix(text, "{"):
		return record.Datum{}, check.Errorf("starts as a list or a map, which Connect rewrites and Tailrace does not read").
			WithFix("insert it as text with InsertField, and move that with HeaderFrom")
	}
	head := literalHead.FindStringSubmatch(text)
	first := strings.TrimSpace(head[1])
	for _, candidate := range []string{head[0], first} {
		if d, ok := literalTime(candidate); ok {
			return d, nil
		}
	}
	if n, ok := parseDecimal(first); ok && first[0] != '.' {
		return literalNumber(n), nil
	}
	return record.Datum{Schema: &schemas.Schema{Type: schemas.TypeString}, Value: text}, nil
}

func literalTime(text string) (_ record.Datum, ok bool) {
	form, ok := literalTimes[len(text)]
	if !ok || text[0] < '0' || text[0] > '9' {
		return record.Datum{}, false
	}
	format, _ := java.NewDateFormat(form.pattern)
	t, err := format.Parse(text)
	return record.Datum{Schema: new(timeSchemas[form.target]), Value: t}, err == nil
}

// literalNumber returns a number in the narrowest type that holds it.
func literalNumber(n schemas.Decimal) record.Datum {
	as := func(to schemas.Type) record.Datum {
		return record.Datum{Schema: &schemas.Schema{Type: to}, Value: castNumber(n, to)}
	}
	if whole, exact := truncate(n); exact {
		for _, to := range []schemas.Type{schemas.TypeInt8, schemas.TypeInt16, schemas.TypeInt32, schemas.TypeInt64} {
			if _, err := castString(whole.String(), to); err == nil {
				return as(to)
			}
		}
	}
	for _, to := range []schemas.Type{schemas.TypeFloat32, schemas.TypeFloat64} {
		if n.Scale != 0 && !math.IsInf(floatOf(n, bitSizes[to]), 0) {
			return as(to)
		}
	}
	scale := []schemas.Parameter{{Name: "scale", Value: strconv.Itoa(n.Scale)}}
	return record.Datum{Schema: &schemas.Schema{Type: schemas.TypeBytes, Name: schemas.DecimalName, Version: 1, Parameters: scale}, Value: n}
}
