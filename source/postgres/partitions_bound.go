package postgres

import (
	"bytes"
	"cmp"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// A bound says which rows of its parent a partition holds. Its values are in the text form of their columns' kinds.
type bound struct {
	// Parent is 0 for a partition of the table itself.
	Parent uint32 `json:"parent,omitempty"`
	// Columns has the IDs of the parent's partition key. It is empty if a row's values do not tell whether the row is in
	// the bound, as with a hash, and the bound then has no values.
	Columns []int `json:"columns,omitempty"`
	Default bool  `json:"default,omitempty"`
	// In is a list partition's values, with nil for NULL. A range partition has From and To.
	In   []*string `json:"in,omitempty"`
	From limit     `json:"from,omitzero"`
	To   limit     `json:"to,omitzero"`
}

// A limit is a point between rows. It lies just before the rows whose key begins with its Values, or just after them if
// it goes on with MAXVALUE.
type limit struct {
	Values   []string `json:"values,omitempty"`
	MaxValue bool     `json:"max,omitempty"`
}

var boundToken = regexp.MustCompile(`'(?:[^']|'')*'|[^\s(),']+`)

// parseBound reads a bound as pg_get_expr prints it. columns is the partition key.
func parseBound(text string, columns []int) bound {
	b := bound{Columns: columns, Default: text == "DEFAULT"}
	tokens := boundToken.FindAllString(text, -1)
	switch n := len(columns); {
	case n == 0 || b.Default:
	case strings.HasPrefix(text, "FOR VALUES IN ("):
		for _, token := range tokens[3:] {
			var value *string
			if token != "NULL" {
				value = new(parseConstant(token))
			}
			b.In = append(b.In, value)
		}
	case strings.HasPrefix(text, "FOR VALUES FROM (") && len(tokens) == 4+2*n:
		b.From, b.To = parseLimit(tokens[3:3+n]), parseLimit(tokens[4+n:])
	default:
		b.Columns = nil
	}
	return b
}

func parseLimit(tokens []string) (l limit) {
	for _, token := range tokens {
		if token == "MINVALUE" || token == "MAXVALUE" {
			l.MaxValue = token == "MAXVALUE"
			break
		}
		l.Values = append(l.Values, parseConstant(token))
	}
	return l
}

func parseConstant(token string) string {
	switch {
	case token == "true", token == "false":
		return token[:1]
	case token[0] == '\'':
		return strings.ReplaceAll(token[1:len(token)-1], "''", "'")
	default:
		return token
	}
}

// A placedRow is a row that is being tested against bounds.
type placedRow struct {
	table *envelope.Table
	row   envelope.Row
	// unknown is set once a test has needed a value that the row lacks. The results then mean nothing.
	unknown bool
}

// compare orders the row's value in a column against a bound's value. NULL comes first.
func (p *placedRow) compare(id int, value *string) int {
	i := columnIndex(p.table.Columns, id)
	if i < 0 || p.row[i].State == envelope.Absent || p.table.Columns[i].Type.IsHashed() {
		p.unknown = true
		return 0
	}
	switch isNull := p.row[i].State == envelope.Null; {
	case isNull && value == nil:
		return 0
	case isNull:
		return -1
	case value == nil:
		return 1
	default:
		return compareValues(p.table.Columns[i].Type.Kind, p.row[i].Text, []byte(*value))
	}
}

// isIn reports whether the row is within a list or a range.
func (p *placedRow) isIn(b bound) bool {
	if b.In != nil {
		return slices.ContainsFunc(b.In, func(value *string) bool { return p.compare(b.Columns[0], value) == 0 })
	}
	hasNull := slices.ContainsFunc(b.Columns, func(id int) bool { return p.compare(id, nil) == 0 })
	return !hasNull && p.isAfter(b.Columns, b.From) && !p.isAfter(b.Columns, b.To)
}

func (p *placedRow) isAfter(columns []int, l limit) bool {
	for i := range l.Values {
		if order := p.compare(columns[i], &l.Values[i]); order != 0 {
			return order > 0
		}
	}
	return !l.MaxValue
}

// compareValues orders two values as Postgres does. Of text it tells only whether it is equal.
func compareValues(kind envelope.Kind, a, b []byte) int {
	switch kind {
	case envelope.Int16, envelope.Int32, envelope.Int64:
		x, _ := strconv.ParseInt(string(a), 10, 64) // Postgres has printed both.
		y, _ := strconv.ParseInt(string(b), 10, 64)
		return cmp.Compare(x, y)
	case envelope.Decimal:
		x, xIsFinite := new(big.Rat).SetString(string(a))
		y, yIsFinite := new(big.Rat).SetString(string(b))
		if xIsFinite && yIsFinite {
			return x.Cmp(y)
		}
		return cmp.Compare(decimalRanks[string(a)], decimalRanks[string(b)])
	case envelope.Date, envelope.Timestamp, envelope.TimestampTZ:
		x, xRest := cutYear(a)
		y, yRest := cutYear(b)
		return cmp.Or(cmp.Compare(x, y), bytes.Compare(xRest, yRest))
	default:
		return bytes.Compare(a, b)
	}
}

// decimalRanks orders the decimals that are not finite. A finite one has the rank 0.
var decimalRanks = map[string]int{"-Infinity": -1, "Infinity": 1, "NaN": 2}

// cutYear splits a date or a timestamp into a number that orders its year, and a rest that is ordered as text.
func cutYear(text []byte) (year int, rest []byte) {
	switch string(text) {
	case "infinity":
		return math.MaxInt, nil
	case "-infinity":
		return math.MinInt, nil
	}
	text, isBC := bytes.CutSuffix(text, []byte(" BC"))
	digits, rest, _ := bytes.Cut(text, []byte("-"))
	year, _ = strconv.Atoi(string(digits))
	if isBC {
		return -year, rest
	}
	return year, rest
}
