// Package avroname makes names acceptable to Avro, in the ways that Debezium does.
package avroname

import (
	"fmt"
	"unicode"
	"unicode/utf16"
)

// Mode is a value of the name.adjustment.mode properties. The zero Mode changes nothing.
type Mode string

// Modes lists the values of those properties.
var Modes = []string{"none", "avro", "avro_unicode"}

// Changes reports whether the mode changes any name.
func (a Mode) Changes() bool { return a != "" && a != "none" }

// Field adjusts the name of a field.
func (a Mode) Field(name string) string { return a.apply(name, false) }

// Schema adjusts the name of a schema, which may have dots.
func (a Mode) Schema(name string) string { return a.apply(name, true) }

// apply replaces each unacceptable UTF-16 unit, with _ or with its code.
func (a Mode) apply(name string, keepDots bool) string {
	if !a.Changes() {
		return name
	}
	var adjusted []byte
	for i, unit := range utf16.Encode([]rune(name)) {
		switch c := rune(unit); {
		case c <= unicode.MaxASCII && (unicode.IsLetter(c) || i > 0 && (unicode.IsDigit(c) || keepDots && c == '.')):
			adjusted = append(adjusted, byte(c))
		case a == "avro_unicode" && c <= unicode.MaxLatin1:
			adjusted = fmt.Appendf(adjusted, "_u00%x", c)
		case a == "avro_unicode":
			adjusted = fmt.Appendf(adjusted, "_u%x", c)
		case i == 0 && unicode.IsDigit(c):
			adjusted = fmt.Appendf(adjusted, "_%c", c)
		default:
			adjusted = append(adjusted, '_')
		}
	}
	return string(adjusted)
}
