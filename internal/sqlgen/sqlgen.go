// Package sqlgen builds SQL from templates that have {name} placeholders. It quotes nothing: a value must already be a
// quoted identifier, a literal or other finished SQL.
package sqlgen

import "strings"

// Fill replaces the {name} placeholders of a template. The pairs alternate between a name, without its braces, and that
// name's value. If a name is given twice, the first value is used, so a caller can append defaults.
//
// Fill makes one pass, so braces in a value, such as a user's column name, are never expanded. For the same reason a
// user's text belongs in a value and never in the template. Braces around anything but a given name stay as they are.
// White space around the template is dropped, so that a raw string can begin on a line of its own.
func Fill(template string, pairs ...string) string {
	return replace(strings.TrimSpace(template), pairs)
}

// Each fills a pattern once for every item, with the pairs that pairsOf returns for the item, and joins the results
// with a separator. Unlike Fill, it keeps the white space around the pattern.
func Each[T any](items []T, separator, pattern string, pairsOf func(T) []string) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = replace(pattern, pairsOf(item))
	}
	return strings.Join(parts, separator)
}

func replace(template string, pairs []string) string {
	var filled strings.Builder
	for {
		before, after, found := strings.Cut(template, "{")
		filled.WriteString(before)
		if !found {
			return filled.String()
		}
		name, rest, closed := strings.Cut(after, "}")
		value, given := valueOf(name, pairs)
		if !closed || !given {
			value, rest = "{", after
		}
		filled.WriteString(value)
		template = rest
	}
}

func valueOf(name string, pairs []string) (value string, given bool) {
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i] == name {
			return pairs[i+1], true
		}
	}
	return "", false
}
