// Package properties reads Kafka Connect's config files, and validates a config against the definitions of its keys.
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
	Secret      // never shown in a message, and never trimmed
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
	// Ignored properties are accepted and have no effect. They tune something that Tailrace does in another way, and
	// never change a record.
	Ignored
	// Rejected properties fail validation, unless they are set to their default.
	Rejected
)

// Definition describes a property. The same definitions validate a config and
// make the manual's compatibility tables.
type Definition struct {
	// Name may contain *, which matches any text. Such a definition covers a family of keys.
	Name     string
	Kind     Kind
	Default  string
	Required bool
	// Choices, if any, are the allowed values, or the allowed items of a List. Case does not matter.
	Choices []string
	// Unsupported are the further choices that Connect or Debezium has, and Tailrace does not.
	Unsupported []string
	// Aliases are older spellings of Name, which are accepted with a warning.
	Aliases []string
	Support Support
	// Note tells the manual's reader what differs from their expectation. For a Rejected property or an Unsupported
	// choice, it is also the fix in the error.
	Note string
}

// Definitions are the properties of one connector, worker, converter or transform.
type Definitions []Definition

// IgnoredKeys defines each name in a space-separated list as Ignored.
func IgnoredKeys(names string) (defs Definitions) {
	for name := range strings.FieldsSeq(names) {
		defs = append(defs, Definition{Name: name, Support: Ignored})
	}
	return defs
}

// find returns the definition of a name, or nil. A property's own definition takes precedence over its family's.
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

// Class describes a Java class that Tailrace implements, such as a connector or a transform.
type Class struct {
	// Name is the class's full name.
	Name        string
	Definitions Definitions
	// Note is shown in the manual, above the class's properties.
	Note string
}

// HasName reports whether a name is the class's full name, or one of Connect's aliases for it, such as
// PostgresConnector and Postgres.
func (c Class) HasName(name string) bool {
	short := c.Name[strings.LastIndexByte(c.Name, '.')+1:]
	return name == c.Name || slices.ContainsFunc([]string{"", "Connector", "Converter", "HeaderConverter"}, func(kind string) bool { return name+kind == short })
}
