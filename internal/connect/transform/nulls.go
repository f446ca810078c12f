package transform

import (
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/connect/transform/smt"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// asksForDefaults reports whether a config tells its value converter to write
// defaults in place of nulls. Its transforms then do the same, as in Connect.
func asksForDefaults(config properties.Section) bool {
	converter := config.Under("value.converter")
	for _, section := range []properties.Section{converter, converter.Under("delegate.converter.type")} {
		replace, _ := section.Raw("replace.null.with.default")
		ignore, _ := section.Raw("ignore.default.for.nullables")
		if strings.EqualFold(strings.TrimSpace(replace), "true") || strings.EqualFold(strings.TrimSpace(ignore), "false") {
			return true
		}
	}
	return false
}

// defaultNulls serves a transform whose section leaves smt.NullOption unset.
func (c *Chain) defaultNulls(config, section properties.Section) smt.Nulls {
	if !c.inSink && asksForDefaults(config) {
		return smt.UseDefaults
	}
	if line := section.Key(smt.NullOption.Name) + "=true"; !slices.Contains(c.asInConnect, line) {
		c.asInConnect = append(c.asInConnect, line)
	}
	return smt.KeepNulls
}

// NullsAsInConnect returns a line of config for each transform that keeps a
// null which Connect's class would replace with its field's default.
func (c *Chain) NullsAsInConnect() []string { return c.asInConnect }
