// Package properties reads Kafka Connect's configuration: the files, the
// definitions of their keys, and what is wrong with a set of them.
package properties

import (
	"slices"
	"strings"
)

// Kind is the type of a property's value.
type Kind byte

// The kinds.
const (
	Text   Kind = iota
	Secret      // never repeated in a message, nor trimmed
	Bool
	Int
	List // comma-separated
)

// Support says what Tailrace does with a property.
type Support byte

// The levels of support.
const (
	// Supported properties do what they do in Connect and Debezium.
	Supported Support = iota
	// Ignored ones are accepted and have no effect: they tune what Tailrace does
	// in another way, and never change a record.
	Ignored
	// Rejected ones fail validation, unless they are set to their default.
	Rejected
)

// Definition describes a property. The same definitions validate a config and
// make the manual's compatibility tables.
type Definition struct {
	// Name may hold * for any text, and then defines a family.
	Name     string
	Kind     Kind
	Default  string
	Required bool
	// Choices, if any, are the values allowed, or the items of a List. Case does not matter.
	Choices []string
	// Unsupported are the further choices that Connect or Debezium has, and Tailrace does not.
	Unsupported []string
	// Aliases are older spellings of Name, which are honoured with a warning.
	Aliases []string
	Support Support
	// Note tells the manual's reader what is not as they would expect. Where
	// something is Refused or Lacking, it is also the error's remedy.
	Note string
}

// Definitions are the properties of one connector, worker, converter or transform.
type Definitions []Definition

// IgnoredKeys defines as Inert the names in a text, which has white space between them.
func IgnoredKeys(names string) (defs Definitions) {
	for name := range strings.FieldsSeq(names) {
		defs = append(defs, Definition{Name: name, Support: Ignored})
	}
	return defs
}

// find prefers a property's own definition to its family's.
func (defs Definitions) find(name string) *Definition {
	var family *Definition
	for i := range defs {
		switch d := &defs[i]; {
		case d.Name == name:
			return d
		case family == nil && matches(d.Name, name):
			family = d
		}
	}
	return family
}

// matches reports whether a name fits a pattern in which * is any text.
func matches(pattern, name string) bool {
	head, rest, wild := strings.Cut(pattern, "*")
	if !wild {
		return pattern == name
	}
	name, ok := strings.CutPrefix(name, head)
	for i := 0; ok && i <= len(name); i++ {
		if matches(rest, name[i:]) {
			return true
		}
	}
	return false
}

// Class is a Java class that Tailrace stands in for.
type Class struct {
	// Name is the class's full name.
	Name        string
	Definitions Definitions
	// Note is as a Definition's.
	Note string
}

// AnswersTo accepts a class's full name, and Connect's aliases for it: PostgresConnector and Postgres.
func (c Class) AnswersTo(name string) bool {
	short := c.Name[strings.LastIndexByte(c.Name, '.')+1:]
	return name == c.Name || slices.ContainsFunc([]string{"", "Connector", "Converter", "HeaderConverter"}, func(kind string) bool { return name+kind == short })
}
