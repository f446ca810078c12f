// Package filter parses and evaluates the condition of a row filter, which is a small part of SQL's WHERE clause.
//
// The condition runs in Tailrace, and never in the source. A filter in a Postgres publication would make the
// application's UPDATEs fail unless its columns were in the replica identity.
package filter

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// maxBytes and maxDepth bound a condition's length, and the nesting of its parentheses and NOTs.
const maxBytes, maxDepth = 64 << 10, 100

// A Condition is a parsed filter, or a part of one.
type Condition struct {
	op operator
	// operands are those of AND, OR and NOT. Any other operator tests a column against its literals.
	operands []*Condition
	column   Name
	literals []string
}

type operator string

// The operators, beside the comparisons, which are their own symbols.
const (
	and    operator = "AND"
	or     operator = "OR"
	not    operator = "NOT"
	in     operator = "IN"
	like   operator = "LIKE"
	isNull operator = "IS NULL"
	// isTrue is a column that stands alone.
	isTrue operator = "TRUE"
)

// A Name is a column's name. Unless it is Quoted, it is matched in any letter case.
type Name struct {
	Text   string
	Quoted bool
}

// Columns returns the names of the columns that the condition tests.
func (c *Condition) Columns() (names []Name) {
	if c.operands == nil {
		return []Name{c.column}
	}
	for _, operand := range c.operands {
		names = append(names, operand.Columns()...)
	}
	return names
}

const number = `[-+]?(?:\d+\.?\d*|\.\d+)`

var (
	token    = regexp.MustCompile(`'(?:[^']|'')*'|"(?:[^"]|"")+"|` + "`[^`]+`|" + number + `|[\pL_][\pL\pN_$]*|<=|>=|<>|!=|\S`)
	isNumber = regexp.MustCompile(`^` + number + `$`).MatchString
	isWord   = regexp.MustCompile(`^[\pL_]`).MatchString
	keywords = []string{"AND", "OR", "NOT", "IN", "IS", "LIKE", "BETWEEN", "NULL", "TRUE", "FALSE"}
)

// Parse reads a condition.
func Parse(text string) (*Condition, error) {
	if len(text) > maxBytes {
		return nil, fmt.Errorf("it is longer than %d KiB", maxBytes>>10)
	}
	p := &parser{rest: token.FindAllString(text, -1)}
	c := p.disjunction()
	if len(p.rest) > 0 {
		p.fail("AND, OR or the end")
	}
	return c, p.err
}

// A parser descends through the tokens of a condition. Its first error discards the remaining tokens.
type parser struct {
	rest  []string
	depth int
	err   error
}

func (p *parser) fail(expected string) {
	switch {
	case p.err != nil:
	case len(p.rest) == 0:
		p.err = fmt.Errorf("it ends where %s should be", expected)
	default:
		p.err = fmt.Errorf("it has %.40s where %s should be", p.rest[0], expected)
	}
	p.rest = nil
}

func (p *parser) peek() string {
	if len(p.rest) == 0 {
		return ""
	}
	return p.rest[0]
}

// accept consumes the next token if it is the given keyword or symbol.
func (p *parser) accept(word string) bool {
	found := strings.EqualFold(p.peek(), word)
	if found {
		p.rest = p.rest[1:]
	}
	return found
}

func (p *parser) expect(word string) {
	if !p.accept(word) {
		p.fail(word)
	}
}

func (p *parser) disjunction() *Condition { return p.chain(or, p.conjunction) }
func (p *parser) conjunction() *Condition { return p.chain(and, p.term) }

// chain parses one or more operands with an operator between them.
func (p *parser) chain(op operator, operand func() *Condition) *Condition {
	operands := []*Condition{operand()}
	for p.accept(string(op)) {
		operands = append(operands, operand())
	}
	if len(operands) == 1 {
		return operands[0]
	}
	return &Condition{op: op, operands: operands}
}

func (p *parser) term() *Condition {
	defer func() { p.depth-- }()
	if p.depth++; p.depth > maxDepth {
		p.err, p.rest = fmt.Errorf("it is nested more than %d deep", maxDepth), nil
	}
	switch {
	case p.accept("NOT"):
		return negate(p.term(), true)
	case p.accept("("):
		defer p.expect(")")
		return p.disjunction()
	default:
		return p.test(p.name())
	}
}

func negate(c *Condition, negated bool) *Condition {
	if negated {
		return &Condition{op: not, operands: []*Condition{c}}
	}
	return c
}

// test parses what follows a column's name.
func (p *parser) test(column Name) *Condition {
	for _, op := range []operator{"=", "<", ">", "<=", ">="} {
		if p.accept(string(op)) {
			return p.comparison(column, op)
		}
	}
	if p.accept("<>") || p.accept("!=") {
		return negate(p.comparison(column, "="), true)
	}
	if p.accept("IS") {
		negated := p.accept("NOT")
		return negate(p.is(column), negated)
	}
	switch negated := p.accept("NOT"); {
	case p.accept("IN"):
		return negate(&Condition{op: in, column: column, literals: p.list()}, negated)
	case p.accept("LIKE"):
		return negate(p.comparison(column, like), negated)
	case p.accept("BETWEEN"):
		from := p.comparison(column, ">=")
		p.expect("AND")
		return negate(&Condition{op: and, operands: []*Condition{from, p.comparison(column, "<=")}}, negated)
	case negated:
		p.fail("IN, LIKE or BETWEEN")
	}
	return &Condition{op: isTrue, column: column}
}

func (p *parser) comparison(column Name, op operator) *Condition {
	return &Condition{op: op, column: column, literals: []string{p.literal()}}
}

// is parses what follows IS or IS NOT.
func (p *parser) is(column Name) *Condition {
	null := &Condition{op: isNull, column: column}
	isFalse := p.accept("FALSE")
	if isFalse || p.accept("TRUE") {
		return &Condition{op: and, operands: []*Condition{negate(null, true), negate(&Condition{op: isTrue, column: column}, isFalse)}}
	}
	p.expect("NULL")
	return null
}

func (p *parser) list() []string {
	p.expect("(")
	literals := []string{p.literal()}
	for p.accept(",") {
		literals = append(literals, p.literal())
	}
	p.expect(")")
	return literals
}

func (p *parser) name() (name Name) {
	switch next := p.peek(); {
	case len(next) > 2 && (next[0] == '"' || next[0] == '`'):
		name = Name{Text: unquote(next), Quoted: true}
	case isWord(next) && !slices.Contains(keywords, strings.ToUpper(next)):
		name = Name{Text: next}
	default:
		p.fail("a column's name")
		return name
	}
	p.rest = p.rest[1:]
	return name
}

func (p *parser) literal() string {
	next := p.peek()
	switch {
	case len(next) > 1 && next[0] == '\'':
		next = unquote(next)
	case isNumber(next):
	case strings.EqualFold(next, "true") || strings.EqualFold(next, "false"):
		next = strings.ToLower(next)
	default:
		p.fail("a number, TRUE, FALSE or a value in single quotes")
		return ""
	}
	p.rest = p.rest[1:]
	return next
}

func unquote(quoted string) string {
	quote := quoted[:1]
	return strings.ReplaceAll(quoted[1:len(quoted)-1], quote+quote, quote)
}
