package debezium

import (
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform/smt"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/schemas"
)

var timezoneConverter = smt.Class{
	Name: javaPackage + "TimezoneConverter",
	Definitions: properties.Definitions{
		{Name: "converted.timezone", Required: true},
		{Name: "include.list", Kind: properties.List},
		{Name: "exclude.list", Kind: properties.List},
	},
	HeaderList: smt.SameList,
	New: func(c smt.Config) smt.Func {
		z, err := loadZone(c.Text("converted.timezone"))
		if err != nil {
			c.Fail("converted.timezone", "is %.80q", c.Text("converted.timezone")).
				WithFix("write a zone such as Europe/Paris, or an offset such as +05:30")
		}
		t := zoneConverter{zone: z, including: c.Text("include.list") != ""}
		if !t.including {
			t.rules = zoneRules(c, "exclude.list")
		} else if t.rules = zoneRules(c, "include.list"); c.Text("exclude.list") != "" {
			c.Fail("exclude.list", "cannot be used with %s", c.Key("include.list")).WithFix("keep one of them")
		}
		return t.apply
	},
}

type zoneConverter struct {
	zone
	// rules holds the fields listed for each target. A target with no fields stands for all of its fields.
	rules     map[target][]string
	including bool
}

// target is the topic or the table that a rule applies to. Its kind is "topic", "source" for a table, or empty for
// either.
type target struct{ kind, name string }

// zoneRules reads items of the form [kind:]name[:field]. An item with no kind takes the kind of the item before it.
func zoneRules(c smt.Config, option string) map[target][]string {
	rules := map[target][]string{}
	var kind string
	for i, item := range c.List(option) {
		parts := strings.Split(item, ":")
		if len(parts) > 1 && (parts[0] == "source" || parts[0] == "topic") {
			kind, parts = parts[0], parts[1:]
		}
		if len(parts) > 2 || slices.Contains(parts, "") || i == 0 && !strings.Contains(item, ":") {
			c.Fail(option, "has the item %.80q", item).WithFix("write source:table, topic:name, or either with :field")
		}
		t := target{kind, parts[0]}
		rules[t] = append(rules[t], parts[1:]...)
	}
	return rules
}

func (t *zoneConverter) listedFields(topic, table string) (fields []string, found bool) {
	for _, target := range []target{{"topic", topic}, {"source", table}, {"", topic}, {"", table}} {
		if fields, found = t.rules[target]; found {
			break
		}
	}
	return fields, found
}

func (t *zoneConverter) apply(r *record.Record) error {
	old := envelopeOf(r)
	if old == nil {
		return nil
	}
	v, _ := smt.Path{"source", "table"}.Value(old, smt.KeepNulls)
	table, _ := v.(string)
	fields, found := t.listedFields(r.Topic, table)
	if fields == nil && found != t.including {
		return nil
	}
	envelope := smt.KeepNulls.Copy(old, old.Schema)
	for i, block := range old.Schema.Fields {
		s, ok := old.Values[i].(*schemas.Struct)
		inSource := block.Name == "source" && slices.ContainsFunc(fields, func(f string) bool { return strings.HasPrefix(f, "source.") })
		if !ok || !isRow(block) && !inSource {
			continue
		}
		converted := smt.KeepNulls.Copy(s, s.Schema)
		for j, f := range s.Schema.Fields {
			named := slices.Contains(fields, block.Name+"."+f.Name) || !inSource && slices.Contains(fields, f.Name)
			if fields != nil && named != t.including {
				continue
			}
			if unit, isClock := clockUnits[f.Name]; inSource && isClock {
				converted.Values[j] = t.wallClock(s.Values[j], unit)
			} else {
				converted.Values[j] = t.convert(f.Schema, s.Values[j])
			}
		}
		envelope.Values[i] = converted
	}
	r.Value.Value = envelope
	return nil
}
