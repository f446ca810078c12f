package lookup

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/mirror/verify"
	"github.com/tailrace-cdc/tailrace/internal/typemap"
)

// where returns the predicate that selects the query's rows. It compares stored columns with constants of their own
// type, so that a target can skip the parts of a table that have no such row.
func (q Query) where(m verify.Mirrored) (string, error) {
	var terms []string
	for n, condition := range slices.Concat(q.Where, q.Except) {
		term, err := q.predicate(m, condition)
		if err != nil {
			return "", err
		}
		if n >= len(q.Where) {
			term = "NOT COALESCE(" + term + ", FALSE)"
		}
		terms = append(terms, term)
	}
	return allOf(terms), nil
}

func (q Query) predicate(m verify.Mirrored, condition driver.Condition) (string, error) {
	on, err := q.tuple(m, condition.Columns)
	if err != nil {
		return "", err
	}
	for i, c := range on {
		on[i].loose = condition.Loose && c.Type.Kind == envelope.Text && !c.Type.IsHashed()
	}
	if condition.In != nil {
		return on.inList(condition.In)
	}
	return on.inRange(condition.From, condition.To)
}

func (on tuple) inList(rows []envelope.Row) (string, error) {
	var alternatives, whole []string
	byColumn := make([][]string, len(on))
	for _, row := range rows {
		constants, err := on.constants(row)
		if err != nil {
			return "", err
		}
		if slices.Contains(constants, null) {
			alternatives = append(alternatives, allOf(on.equalTo(constants)))
			continue
		}
		whole = append(whole, list(constants))
		for i, constant := range constants {
			byColumn[i] = append(byColumn[i], constant)
		}
	}
	for _, c := range on {
		if c.loose {
			alternatives = append(alternatives, "REGEXP_REPLACE("+verify.Substitute(c.engine.Bytewise, c.sql)+", '^[ -~]*', '') <> ''")
		}
	}
	if whole == nil {
		return anyOf(alternatives), nil
	}
	// A list for each column lets a target skip what a list of rows does not.
	var terms, operands []string
	for i, c := range on {
		slices.Sort(byColumn[i])
		terms, operands = append(terms, c.operand()+" IN "+list(slices.Compact(byColumn[i]))), append(operands, c.operand())
	}
	if len(on) > 1 {
		terms = append(terms, list(operands)+" IN "+list(whole))
	}
	return anyOf(append(alternatives, allOf(terms))), nil
}

func (on tuple) inRange(from, to envelope.Row) (string, error) {
	var terms []string
	for i, c := range on {
		if c.kind == envelope.Text && i < max(len(from), len(to)) {
			return "", fmt.Errorf("the target does not sort column %s as the source does", c.Name)
		}
		terms = append(terms, c.sql+" IS NOT NULL")
	}
	lower, err := on.constants(from)
	if err != nil {
		return "", err
	}
	upper, err := on.constants(to)
	if len(lower) > 0 {
		terms = append(terms, anyOf(append(on.beyond(">", lower), allOf(on.equalTo(lower)))))
	}
	if len(upper) > 0 {
		terms = append(terms, anyOf(on.beyond("<", upper)))
	}
	return allOf(terms), err
}

// beyond returns the ways in which a row can sort before or after a bound: one for each column that may be the first to
// differ.
func (on tuple) beyond(operator string, bound []string) (alternatives []string) {
	for i, constant := range bound {
		alternatives = append(alternatives, allOf(append(on.equalTo(bound[:i]), on[i].operand()+" "+operator+" "+constant)))
	}
	return alternatives
}

func (on tuple) equalTo(constants []string) (terms []string) {
	for i, constant := range constants {
		if constant == null {
			terms = append(terms, on[i].sql+" IS NULL")
		} else {
			terms = append(terms, on[i].operand()+" = "+constant)
		}
	}
	return terms
}

const null = "NULL"

func (on tuple) constants(row envelope.Row) (constants []string, err error) {
	for i, value := range row {
		constant, exact := null, value.State == envelope.Null
		if value.State == envelope.Present {
			constant, exact = on[i].constant(value.Text)
		}
		if !exact {
			return nil, fmt.Errorf("the target cannot compare column %s as the source does", on[i].Name)
		}
		constants = append(constants, constant)
	}
	return constants, nil
}

func (c column) operand() string {
	switch {
	case c.loose:
		return "LOWER(RTRIM(" + verify.Substitute(c.engine.Bytewise, c.sql) + ", ' '))"
	case c.kind == envelope.Text:
		return verify.Substitute(c.engine.Bytewise, c.sql)
	default:
		return c.sql
	}
}

// number matches the numbers that a target may read exactly.
var number = regexp.MustCompile(`^-?\d+(\.\d+)?$`)

// constant returns a value as SQL, and reports whether the target compares it exactly.
func (c column) constant(text []byte) (_ string, exact bool) {
	const mostDigits = 38
	switch c.kind {
	case envelope.Bool:
		return strconv.FormatBool(string(text) == "t"), true
	case envelope.Int16, envelope.Int32, envelope.Int64, envelope.Decimal:
		return string(text), number.Match(text) && len(text) <= mostDigits
	case envelope.Text, envelope.UUID:
		// Equal values of another type that is kept as text may have different texts, as 1.5 and 1.50 do.
		return c.engine.Literal(string(text)), !c.Type.Array && (c.Type.Kind == c.kind || (c.Type.Kind == envelope.Decimal && c.Type.Precision > 0))
	case envelope.Bytes:
		return verify.Substitute(c.engine.Constants[c.kind], c.engine.Literal(strings.TrimPrefix(string(text), `\x`))), true
	case envelope.Date, envelope.Time, envelope.Timestamp, envelope.TimestampTZ:
		n, finite := c.kind.Epoch(text)
		return verify.Substitute(c.engine.Constants[c.kind], strconv.FormatInt(n, 10)), finite && betweenEnds(c.kind, n) && !typemap.InNanoseconds(c.Type)
	default:
		return "", false
	}
}

// betweenEnds reports whether a moment lies between the values that a target may store for the infinities, or before
// the one for 24:00.
func betweenEnds(kind envelope.Kind, n int64) bool {
	first, last := verify.Ends(kind)
	low, _ := strconv.ParseInt(first, 10, 64) // Both are constants.
	high, _ := strconv.ParseInt(last, 10, 64)
	return low < n && n < high
}

func list(items []string) string  { return "(" + strings.Join(items, ", ") + ")" }
func allOf(terms []string) string { return joined(terms, " AND ", "TRUE") }
func anyOf(terms []string) string { return joined(terms, " OR ", "FALSE") }

func joined(terms []string, operator, ifNone string) string {
	switch len(terms) {
	case 0:
		return ifNone
	case 1:
		return terms[0]
	default:
		return "(" + strings.Join(terms, operator) + ")"
	}
}
