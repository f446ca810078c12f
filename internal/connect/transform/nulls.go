package transform

import (
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/connect/transform/smt"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// converterReplacesNulls reports whether a config tells its value converter to write defaults in place of nulls. The
// config's transforms then do the same, as they do in Connect.
func converterReplacesNulls(config properties.Section) bool {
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

// defaultNulls decides how a transform treats nulls if its section leaves smt.NullOption unset. If the transform keeps
// them, defaultNulls saves a line for NullsAsInConnect.
func (c *Chain) defaultNulls(config, section properties.Section) smt.Nulls {
	if !c.inSink && converterReplacesNulls(config) {
		return smt.UseDefaults
	}
	if line := section.Key(smt.NullOption.Name) + "=true"; !slices.Contains(c.nullsAsInConnect, line) {
		c.nullsAsInConnect = append(c.nullsAsInConnect, line)
	}
	return smt.KeepNulls
}

// NullsAsInConnect returns the lines of config that would make the chain treat nulls as Connect does. There is a line
// for each transform that keeps a null where Connect's class would write the field's default.
func (c *Chain) NullsAsInConnect() []string { return c.nullsAsInConnect }
