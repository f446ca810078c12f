package filter

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// valueTest returns the condition's test of a value that is not NULL. Its errors complete a sentence about the type.
func (c *Condition) valueTest(t envelope.Type) (func(text []byte) bool, error) {
	switch {
	case t.IsHashed():
		return nil, errors.New("and a filter sees only the hash")
	case t.Array:
		return nil, errOnlyNull
	case c.op == isTrue && t.Kind == envelope.Bool:
		return func(text []byte) bool { return string(text) == "t" }, nil
	case c.op == isTrue && isInteger(t): // MySQL's BOOLEAN is an integer.
		return func(text []byte) bool { return string(text) != "0" }, nil
	case c.op == isTrue:
		return nil, errors.New("so it needs a comparison")
	case c.op == like && t.Kind == envelope.Text:
		return likeExpression(c.literals[0]).Match, nil
	case c.op == like:
		return nil, errors.New("and LIKE is for text")
	case t.Kind == envelope.Text && c.op != "=" && c.op != in:
		return nil, errors.New("whose order only the source knows")
	}
	comparers := make([]comparer, len(c.literals))
	for i, literal := range c.literals {
		var err error
		if comparers[i], err = newComparer(t, literal); err != nil {
			return nil, err
		}
	}
	less, equal, greater := strings.Contains(string(c.op), "<"), c.op == in || strings.Contains(string(c.op), "="), strings.Contains(string(c.op), ">")
	return func(text []byte) bool {
		return slices.ContainsFunc(comparers, func(compare comparer) bool {
			order := compare(text)
			return (less && order < 0) || (equal && order == 0) || (greater && order > 0)
		})
	}, nil
}

var errOnlyNull = errors.New("which a filter can test only with IS NULL")

func isInteger(t envelope.Type) bool {
	return t.Kind == envelope.Int16 || t.Kind == envelope.Int32 || t.Kind == envelope.Int64
}

// A comparer compares a value with a literal, as cmp.Compare does.
type comparer func(text []byte) int

func newComparer(t envelope.Type, literal string) (compare comparer, err error) {
	switch t.Kind {
	case envelope.Text:
		return textComparer(t, literal), nil
	case envelope.UUID:
		var id uuid.UUID
		id, err = uuid.Parse(literal)
		compare = textComparer(t, id.String())
	case envelope.Bool:
		var is bool
		is, err = strconv.ParseBool(literal)
		compare = textComparer(t, strconv.FormatBool(is)[:1])
	case envelope.Int16, envelope.Int32, envelope.Int64, envelope.Decimal:
		compare, err = numberComparer(cmp.Or(map[string]string{"true": "1", "false": "0"}[literal], literal))
	case envelope.Float32:
		compare, err = floatComparer(literal, 32)
	case envelope.Float64:
		compare, err = floatComparer(literal, 64)
	case envelope.Date, envelope.Timestamp, envelope.TimestampTZ:
		compare, err = timeComparer(t.Kind, literal)
	default:
		return nil, errOnlyNull
	}
	if err != nil {
		return nil, fmt.Errorf("and %.40q is not such a value", literal)
	}
	return compare, nil
}

// textComparer compares byte by byte. As in SQL, the padding of a char(n) does not count.
func textComparer(t envelope.Type, literal string) comparer {
	if name, _, _ := strings.Cut(t.Native, "("); name == "character" || name == "bpchar" || name == "char" {
		trimmed := []byte(strings.TrimRight(literal, " "))
		return func(text []byte) int { return bytes.Compare(bytes.TrimRight(text, " "), trimmed) }
	}
	exact := []byte(literal)
	return func(text []byte) int { return bytes.Compare(text, exact) }
}

func numberComparer(literal string) (comparer, error) {
	if !isNumber(literal) {
		return nil, strconv.ErrSyntax
	}
	exact, err := decimal.NewFromString(literal)
	integer, notInteger := strconv.ParseInt(literal, 10, 64)
	return func(text []byte) int {
		if n, err := strconv.ParseInt(string(text), 10, 64); err == nil && notInteger == nil {
			return cmp.Compare(n, integer)
		}
		if n, err := decimal.NewFromString(string(text)); err == nil {
			return n.Cmp(exact)
		}
		return beyondRange(text)
	}, err
}

func floatComparer(literal string, bits int) (comparer, error) {
	bound, err := strconv.ParseFloat(literal, 64)
	if math.IsNaN(bound) {
		err = strconv.ErrSyntax
	}
	return func(text []byte) int {
		if n, _ := strconv.ParseFloat(string(text), bits); !math.IsNaN(n) {
			return cmp.Compare(n, bound)
		}
		return beyondRange(text)
	}, err
}

// beyondRange orders an infinity, or a NaN, which Postgres puts above every number.
func beyondRange(text []byte) int {
	if bytes.HasPrefix(text, []byte("-")) {
		return -1
	}
	return 1
}

// timeLayouts are the forms of a literal for a date or a timestamp. A time without a zone is in UTC.
var timeLayouts = map[envelope.Kind][]string{
	envelope.Date:        {time.DateOnly},
	envelope.Timestamp:   {time.DateOnly, time.DateTime, "2006-01-02 15:04"},
	envelope.TimestampTZ: {time.DateOnly, time.DateTime, "2006-01-02 15:04", time.DateTime + "Z07", time.DateTime + "Z07:00"},
}

func timeComparer(kind envelope.Kind, literal string) (comparer, error) {
	for _, layout := range timeLayouts[kind] {
		moment, err := time.Parse(layout, strings.Replace(literal, "T", " ", 1))
		if err != nil {
			continue
		}
		bound := moment.UnixMicro()
		if kind == envelope.Date {
			bound /= (24 * time.Hour).Microseconds()
		}
		return func(text []byte) int {
			if n, ok := kind.Epoch(text); ok {
				return cmp.Compare(n, bound)
			}
			return beyondRange(text)
		}, nil
	}
	return nil, strconv.ErrSyntax
}

var likePart = regexp.MustCompile(`(?s)\\?.`)

// likeExpression returns the regular expression of a LIKE pattern, in which a backslash escapes the next character.
func likeExpression(pattern string) *regexp.Regexp {
	return regexp.MustCompile(`(?s)^` + likePart.ReplaceAllStringFunc(strings.ToValidUTF8(pattern, "\ufffd"), func(part string) string {
		switch part {
		case "%":
			return ".*"
		case "_":
			return "."
		default:
			return regexp.QuoteMeta(strings.TrimPrefix(part, `\`))
		}
	}) + `$`)
}
