package converter

import "github.com/tailrace-cdc/tailrace/internal/properties"

const nullsNote = "Connect's default is the opposite, which writes a column's default in place of NULL. See [NULLs](converters.md#nulls)."

// The options that decide what is written for a null in a field that has a default.
var (
	replaceNullsOption   = properties.Definition{Name: "replace.null.with.default", Kind: properties.Bool, Default: "false", Note: nullsNote}
	ignoreDefaultsOption = properties.Definition{Name: "ignore.default.for.nullables", Kind: properties.Bool, Default: "true", Note: nullsNote}
)

// Nulls says what a converter writes for a null in a field that has a default.
type Nulls struct {
	// Replaced is set if it writes the default.
	Replaced bool
	// AsInConnect is the line of config that has it write the default. It is empty
	// unless Connect's class would do so under the same config and this one does not.
	AsInConnect string
}

func readNulls(settings properties.Values, option properties.Definition) Nulls {
	replacing := "true"
	if option.Default == "true" {
		replacing = "false"
	}
	if !settings.Has(option.Name) {
		return Nulls{AsInConnect: settings.Key(option.Name) + "=" + replacing}
	}
	return Nulls{Replaced: settings.Text(option.Name) == replacing}
}

// NullsOf returns the zero Nulls for a converter that never writes defaults.
func NullsOf(c Converter) Nulls {
	switch c := c.(type) {
	case *jsonConverter:
		return c.nulls
	case *avro:
		return c.nulls
	case simpleHeader:
		return c.nulls
	case passthrough:
		return NullsOf(c.delegate)
	default:
		return Nulls{}
	}
}
