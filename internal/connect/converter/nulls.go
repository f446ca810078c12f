package converter

import "github.com/tailrace-cdc/tailrace/internal/properties"

const nullsNote = "Connect's default is the opposite, so Connect writes a column's default in place of NULL. " +
	"See [NULLs](converters.md#nulls)."

// These options decide what a converter writes for a null in a field that has a default.
var (
	replaceNullsOption   = properties.Definition{Name: "replace.null.with.default", Kind: properties.Bool, Default: "false", Note: nullsNote}
	ignoreDefaultsOption = properties.Definition{Name: "ignore.default.for.nullables", Kind: properties.Bool, Default: "true", Note: nullsNote}
)

// Nulls says what a converter writes for a null in a field that has a default.
type Nulls struct {
	// Replaced is set if the converter writes the default.
	Replaced bool
	// AsInConnect is the line of config that would make the converter write the default. It is empty unless Connect's
	// class would write the default under the same config, and this converter does not.
	AsInConnect string
}

// readNulls reads replaceNullsOption or ignoreDefaultsOption. The default of each keeps nulls, so the opposite value
// replaces them.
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

// NullsOf returns how a converter treats nulls. It returns the zero Nulls for a converter that never writes defaults.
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
