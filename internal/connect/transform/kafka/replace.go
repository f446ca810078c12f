package kafka

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform/smt"
	"github.com/tailrace-cdc/tailrace/internal/java"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/schemas"
)

var replaceField = smt.Class{
	Name:  javaPackage + "ReplaceField",
	Sides: smt.KeyOrValue,
	Definitions: properties.Definitions{
		{Name: "include", Kind: properties.List, Aliases: []string{"whitelist"}},
		{Name: "exclude", Kind: properties.List, Aliases: []string{"blacklist"}},
		{Name: "renames", Kind: properties.List},
		smt.NullOption,
	},
	New: func(c smt.Config) smt.Func {
		reshaper := smt.Reshaper{Rename: newNames(c), Nulls: c.Nulls()}
		return func(r *record.Record) error {
			switch d := c.Side.Of(r); {
			case d.Value == nil:
				return nil
			case d.Schema == nil:
				return renameEntries(d, reshaper.Rename)
			default:
				return reshaper.Apply(d)
			}
		}
	},
}

// newNames returns a function that gives a field's new name, or "" if the field is dropped.
func newNames(c smt.Config) func(string) string {
	include, exclude := c.List("include"), c.List("exclude")
	renames := map[string]string{}
	for _, pair := range c.List("renames") {
		from, to, _ := strings.Cut(pair, ":")
		if to == "" || strings.Contains(to, ":") {
			c.Fail("renames", "has the item %.80q", pair).WithFix("write old:new")
		}
		renames[from] = to
	}
	return func(name string) string {
		if slices.Contains(exclude, name) || include != nil && !slices.Contains(include, name) {
			return ""
		}
		return cmp.Or(renames[name], name)
	}
}

func renameEntries(d *record.Datum, rename func(string) string) error {
	old, err := smt.AsMap(d.Value)
	if err != nil {
		return err
	}
	renamed := schemas.Map{}
	for _, e := range old {
		if name := rename(smt.Name(e)); name != "" {
			renamed = smt.Put(renamed, name, e.Value)
		}
	}
	java.SizedHashOrder(renamed, len(old), smt.Name)
	d.Value = renamed
	return nil
}
