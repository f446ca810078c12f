package smt

import (
	"github.com/tailrace-cdc/tailrace/internal/java"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// NullOption tells a transform to write a field's default in place of a null.
// Some Java classes lack the option, and always do so.
var NullOption = properties.Definition{
	Name: "replace.null.with.default", Kind: properties.Bool, Default: "false", Note: "If it is unset, it [follows the value converter](converters.md#nulls).",
}

// Nulls reads NullOption.
func (c Config) Nulls() Nulls {
	if !c.Has(NullOption.Name) {
		return c.DefaultNulls()
	}
	return Nulls(c.Bool(NullOption.Name))
}

// NullsBefore is Nulls for a class of Debezium's that has kept nulls since a release.
func (c Config) NullsBefore(major, minor int) Nulls {
	if c.Debezium.Since(major, minor) {
		return KeepNulls
	}
	return c.Nulls()
}

// Pattern reads a regular expression. It returns nil for a bad one.
func (c Config) Pattern(name string) *java.Pattern {
	pattern, err := java.Compile(c.Text(name))
	if err != nil {
		c.Fail(name, "%w", err)
	}
	return pattern
}

// MoveOptions are those of the transforms that move data between fields and headers.
var MoveOptions = properties.Definitions{
	{Name: "fields", Kind: properties.List, Required: true},
	{Name: "headers", Kind: properties.List, Required: true},
	{Name: "operation", Required: true, Choices: []string{"move", "copy"}},
}

// Moves reads MoveOptions. The two lists pair up.
func (c Config) Moves() (fields, headers []string, move bool) {
	fields, headers = c.List("fields"), c.List("headers")
	if len(fields) != len(headers) {
		c.Fail("headers", "lists %d headers for the %d fields of %s", len(headers), len(fields), c.Key("fields")).
			WithFix("give each field one")
	}
	return fields, headers, c.Text("operation") == "move"
}
