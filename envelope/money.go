package envelope

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/pgarray"
)

// MoneyLayout says where the amounts of money are in a value. Amount is the layout of a single amount. ArrayOf,
// RangeOf, MultirangeOf and CompositeOf build the layouts of values that contain amounts. The empty layout has none.
type MoneyLayout string

// Amount is the layout of money itself.
const Amount MoneyLayout = "$"

// ArrayOf returns the layout of an array, given the layout of its elements.
func ArrayOf(element MoneyLayout) MoneyLayout { return enclose("{", "}", element) }

// RangeOf returns the layout of a range, given the layout of its bounds.
func RangeOf(bound MoneyLayout) MoneyLayout { return enclose("[", "]", bound) }

// MultirangeOf returns the layout of a multirange, given the layout of its ranges.
func MultirangeOf(ranges MoneyLayout) MoneyLayout { return enclose("<", ">", ranges) }

// CompositeOf returns the layout of a composite, given the layouts of its fields.
func CompositeOf(fields ...MoneyLayout) MoneyLayout { return enclose("(", ")", fields...) }

func enclose(open, end string, parts ...MoneyLayout) MoneyLayout {
	texts := make([]string, len(parts))
	for i, part := range parts {
		texts[i] = string(part)
	}
	if strings.Join(texts, "") == "" {
		return ""
	}
	return MoneyLayout(open + strings.Join(texts, ",") + end)
}

// part returns the layout of the nth item of a value. Only a composite's items differ.
func (l MoneyLayout) part(n int) MoneyLayout {
	inner := l[1 : len(l)-1]
	if l[0] != '(' {
		return inner
	}
	start, depth := 0, 0
	for i, c := range inner + "," {
		switch {
		case strings.ContainsRune("({[<", c):
			depth++
		case strings.ContainsRune(")}]>", c):
			depth--
		case c == ',' && depth == 0 && n == 0:
			return inner[start:i]
		case c == ',' && depth == 0:
			n, start = n-1, i+1
		}
	}
	return ""
}

// PlainMoney returns a value of money, or of a type that has a MoneyLayout, with each amount as a plain number in its
// currency. Postgres prints every currency to Tailrace as dollars and cents, so that 1,234 yen arrive as $12.34. An
// amount that is already plain is left unchanged.
func (t Type) PlainMoney(text []byte) []byte { return cmp.Or(t.Money, Amount).rewrite(text, t.Scale) }

func (l MoneyLayout) rewrite(text []byte, digits int) []byte {
	switch {
	case l == "" || !bytes.ContainsRune(text, '$'):
		return text
	case l == Amount && len(bytes.Trim(text, "-$0123456789,.")) == 0:
		return AppendAmount(nil, text, digits)
	case l == Amount: // The enclosing composite had other fields when the value was logged.
		return text
	case l[0] == '<': // The ranges of a multirange are not quoted, so their bounds are its items.
		ranges := l.part(0).rewriteItems(bytes.Trim(text, "{}"), digits, rangeSyntax)
		return slices.Concat([]byte("{"), ranges, []byte("}"))
	case l[0] == '[':
		return l.rewriteItems(text, digits, rangeSyntax)
	case l[0] == '(':
		return l.rewriteItems(text, digits, compositeSyntax)
	default:
		_, elements := pgarray.Split(text)
		return slices.Concat(text[:len(text)-len(elements)], l.rewriteItems(elements, digits, arraySyntax))
	}
}

// A syntax is how Postgres prints the items of a value.
type syntax struct {
	// marks are the characters that stand around and between the items.
	marks string
	// doubles is set if a quote or a backslash is escaped by repeating it, and not by a backslash.
	doubles bool
}

var (
	arraySyntax     = syntax{marks: "{},"}
	compositeSyntax = syntax{marks: "(),", doubles: true}
	rangeSyntax     = syntax{marks: "[](),", doubles: true}
)

// rewriteItems rewrites the items between a syntax's marks.
func (l MoneyLayout) rewriteItems(text []byte, digits int, s syntax) (out []byte) {
	for n := 0; len(text) > 0; {
		if mark := text[0]; strings.IndexByte(s.marks, mark) >= 0 {
			out, text = append(out, mark), text[1:]
			if mark == ',' {
				n++
			}
			continue
		}
		item, rest := s.cut(text)
		if rewritten := l.part(n).rewrite(item, digits); bytes.Equal(rewritten, item) {
			out = append(out, text[:len(text)-len(rest)]...)
		} else {
			out = s.appendItem(out, rewritten)
		}
		text = rest
	}
	return out
}

// cut returns the item that text starts with, without its quotes, and what follows.
func (s syntax) cut(text []byte) (item, rest []byte) {
	if text[0] != '"' {
		if end := bytes.IndexAny(text, s.marks); end >= 0 {
			return text[:end], text[end:]
		}
		return text, nil
	}
	item, rest = pgarray.Unquote(nil, text[1:])
	for s.doubles && bytes.HasPrefix(rest, []byte(`"`)) {
		item, rest = pgarray.Unquote(append(item, '"'), rest[1:])
	}
	return item, rest
}

// appendItem quotes an item where Postgres would.
func (s syntax) appendItem(dst, item []byte) []byte {
	if !bytes.ContainsAny(item, s.marks+"\"\\ \t\n\r\v\f") {
		return append(dst, item...)
	}
	dst = append(dst, '"')
	for _, c := range item {
		if c == '"' && s.doubles {
			dst = append(dst, '"')
		} else if c == '"' || c == '\\' {
			dst = append(dst, '\\')
		}
		dst = append(dst, c)
	}
	return append(dst, '"')
}
