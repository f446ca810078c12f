package smt

import (
	"github.com/tailrace-cdc/tailrace/internal/java"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// NullOption tells a transform to write a field's default in place of a null.
// Some Java classes lack the option, and always do so.
var NullOption = properties.Definition{
	Name: "replace.null.with.default", Kind: properties.Bool, Default: "false",
	Note: "If this option is unset, the transform [follows the value converter](converters.md#nulls).",
}

// Nulls reads NullOption.
func (c Config) Nulls() Nulls {
	if !c.Has(NullOption.Name) {
		return c.DefaultNulls()
	}
	return Nulls(c.Bool(NullOption.Name))
}

// NullsBefore is like Nulls, for a Debezium class that always keeps nulls from release major.minor on.
func (c Config) NullsBefore(major, minor int) Nulls {
	if c.Debezium.Since(major, minor) {
		return KeepNulls
	}
	return c.Nulls()
}

// Pattern reads an option as a Java regular expression. If the expression is invalid, Pattern reports an error and
// returns nil.
func (c Config) Pattern(name string) *java.Pattern {
	pattern, err := java.Compile(c.Text(name))
	if err != nil {
		c.Fail(name, "%w", err)
	}
	return pattern
}

// MoveOptions are the options of the transforms that move data between fields and headers.
var MoveOptions = properties.Definitions{
	{Name: "fields", Kind: properties.List, Required: true},
	{Name: "headers", Kind: properties.List, Required: true},
	{Name: "operation", Required: true, Choices: []string{"move", "copy"}},
}

// Moves reads MoveOptions. Each field pairs with the header at the same index.
func (c Config) Moves() (fields, headers []string, move bool) {
	fields, headers = c.List("fields"), c.List("headers")
	if len(fields) != len(headers) {
		c.Fail("headers", "lists %d headers for the %d fields of %s", len(headers), len(fields), c.Key("fields")).
			WithFix("list one header for each field")
	}
	return fields, headers, c.Text("operation") == "move"
}
