package verify

import (
	"encoding/json"
	"math/big"
	"strconv"
	"strings"
	"unicode"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/typemap"
)

// fetchedNormalizer is the normalizer of a column that is fetched with SQL, which leaves money as the source prints it.
func (c *Comparison) fetchedNormalizer(column int, s side) func(string) string {
	normalize, t := c.normalizer(column, s.source != nil), c.table.Columns[column].Type
	if s.source == nil || t.Money == "" {
		return normalize
	}
	return func(text string) string { return normalize(string(t.PlainMoney([]byte(text)))) }
}

// normalizer returns a function that makes a column's text the same on both sides.
func (c *Comparison) normalizer(column int, fromSource bool) func(string) string {
	t := c.table.Columns[column].TargetType()
	switch kind := c.kinds[column]; {
	case kind == envelope.Float32:
		return func(text string) string { return plainFloat(text, -1, 32) }
	case kind == envelope.Float64:
		return func(text string) string { return plainFloat(text, -1, 64) }
	case kind != envelope.JSON:
		return func(text string) string { return text }
	}
	number := exactNumber
	if c.engine.Reorders && (t.Kind == envelope.Float32 || t.Kind == envelope.Float64) {
		number = func(text string) string { return plainFloat(text, 15, 64) }
	}
	if !fromSource {
		return func(text string) string { return plainDocument(text, number) }
	}
	mirrored := typemap.DocumentEncoder(t)
	return func(text string) string { return plainDocument(string(mirrored([]byte(text))), number) }
}

func plainFloat(text string, decimals, bits int) string {
	f, err := strconv.ParseFloat(strings.Replace(text, "-nan", "nan", 1), bits)
	if err != nil {
		return text
	}
	if f == 0 { // A mirror does not promise the sign of zero.
		f = 0
	}
	return strconv.FormatFloat(f, 'e', decimals, bits)
}

func exactNumber(text string) string {
	if n, ok := new(big.Rat).SetString(text); ok {
		return n.RatString()
	}
	return text
}

// plainDocument normalizes a JSON document, so that its layout and the order of its keys do not count.
func plainDocument(text string, number func(string) string) string {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var tree any
	if decoder.Decode(&tree) != nil {
		return text
	}
	plain, _ := json.Marshal(tagScalars(tree, number)) // The tree holds only what was decoded.
	return string(plain)
}

// tagScalars turns numbers into strings, and prefixes both numbers and strings to keep them apart.
func tagScalars(node any, number func(string) string) any {
	switch node := node.(type) {
	case json.Number:
		return "n" + number(node.String())
	case string:
		return "s" + node
	case []any:
		for i := range node {
			node[i] = tagScalars(node[i], number)
		}
	case map[string]any:
		for key := range node {
			node[key] = tagScalars(node[key], number)
		}
	}
	return node
}

// displayValue formats a value so that it stays on one line of a terminal.
func displayValue(value *string) string {
	switch {
	case value == nil:
		return "NULL"
	case *value == "" || strings.ContainsFunc(*value, unicode.IsControl):
		return strconv.Quote(*value)
	default:
		return *value
	}
}
