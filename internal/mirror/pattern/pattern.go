// Package pattern matches the names that users write, in which * stands for any text, against the names of schemas,
// tables and columns.
//
// A name has parts with dots between them, and a * never reaches past its own part. A part in double quotes is matched
// exactly, and has no wildcard. Any other part is matched in any letter case.
package pattern

import (
	"regexp"
	"slices"
	"strings"
)

// A Part is one identifier of a name.
type Part struct {
	// Text is the identifier without its quotes.
	Text   string
	Quoted bool
}

// IsWild reports whether the part has a wildcard.
func (p Part) IsWild() bool { return !p.Quoted && strings.Contains(p.Text, "*") }

var leadingPart = regexp.MustCompile(`^(?:"((?:[^"]|"")*)"|([^.]*))(\.|$)`)

// Split returns the parts of a name.
func Split(name string) (parts []Part) {
	for {
		found := leadingPart.FindStringSubmatch(name)
		if found[1] != "" {
			parts = append(parts, Part{Text: strings.ReplaceAll(found[1], `""`, `"`), Quoted: true})
		} else {
			parts = append(parts, Part{Text: found[2]})
		}
		if found[3] == "" {
			return parts
		}
		name = name[len(found[0]):]
	}
}

// IsWild reports whether a name has a wildcard.
func IsWild(name string) bool {
	return strings.Contains(name, "*") && slices.ContainsFunc(Split(name), Part.IsWild)
}

// Match reports whether a name means the identifiers, such as a schema, a table and a column. A name with fewer parts
// is matched against the last identifiers, so orders_* means such tables in every schema.
func Match(name string, identifiers ...string) bool {
	_, matches := Captures(name, identifiers...)
	return matches
}

// Captures is Match, and also returns the text that each * stands for. An earlier * takes as little as it can.
func Captures(name string, identifiers ...string) (captures []string, matches bool) {
	parts := Split(name)
	if len(parts) > len(identifiers) {
		return nil, false
	}
	for i, identifier := range identifiers[len(identifiers)-len(parts):] {
		found, matches := parts[i].Captures(identifier)
		if !matches {
			return nil, false
		}
		captures = append(captures, found...)
	}
	return captures, true
}

// Captures reports whether the part means an identifier, and returns the text that each * stands for.
func (p Part) Captures(identifier string) (captures []string, matches bool) {
	if !p.IsWild() {
		return nil, p.Text == identifier || (!p.Quoted && strings.EqualFold(p.Text, identifier))
	}
	pieces := strings.Split(p.Text, "*")
	rest, matches := cutPrefixFold(identifier, pieces[0])
	for i := 1; matches && i < len(pieces); i++ {
		var skipped string
		skipped, rest, matches = cutFold(rest, pieces[i], i == len(pieces)-1)
		captures = append(captures, skipped)
	}
	return captures, matches
}

// cutPrefixFold is strings.CutPrefix in any letter case.
func cutPrefixFold(text, prefix string) (rest string, found bool) {
	if len(text) < len(prefix) || !strings.EqualFold(text[:len(prefix)], prefix) {
		return text, false
	}
	return text[len(prefix):], true
}

// cutFold is strings.Cut in any letter case. With atEnd, the separator has to end the text.
func cutFold(text, separator string, atEnd bool) (before, after string, found bool) {
	for i := range len(text) + 1 {
		if after, found = cutPrefixFold(text[i:], separator); found && (!atEnd || after == "") {
			return text[:i], after, true
		}
	}
	return "", "", false
}
