package debezium

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/connect/transform/smt"
	"github.com/tailrace-cdc/tailrace/internal/debezium/avroname"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

const (
	placementOption = "table.fields.additional.placement"
	missingOption   = "table.field.additional.missing"
	legacyMissing   = "table.fields.additional.error.on.missing"
	legacyKey       = "table.field.event.payload.id"
)

var eventRouter = smt.Class{
	Name:    javaPackage + "outbox.EventRouter",
	Diverts: smt.Always,
	Definitions: properties.Definitions{
		{Name: "table.field.event.id", Default: "id"},
		{Name: "table.field.event.key", Default: "aggregateid"},
		{
			Name: legacyKey, Default: "aggregateid",
			Note: "The key's column if table.field.event.key is unset or its column is null. " +
				"Ignored, as in Debezium, unless tailrace.debezium.version is below 2.0.",
		},
		{Name: "table.field.event.type", Support: properties.Ignored, Note: "Debezium does not use it either."},
		{Name: "table.field.event.payload", Default: "payload"},
		{Name: "table.field.event.timestamp"},
		{Name: "table.field.event.schema.version"},
		{Name: placementOption, Kind: properties.List},
		{Name: missingOption, Default: "error", Choices: []string{"error", "ignore"}},
		{Name: legacyMissing, Kind: properties.Bool, Default: "true", Note: "The old form of " + missingOption + "."},
		{
			Name: "table.op.invalid.behavior", Default: "warn", Choices: []string{"warn", "error", "fatal"},
			Aliases: []string{"debezium.op.invalid.behavior"},
		},
		{Name: "table.expand.json.payload", Kind: properties.Bool, Default: "false"},
		{Name: "table.json.payload.null.behavior", Default: "ignore", Choices: []string{"ignore", "optional_bytes"}},
		{Name: "table.json.payload.empty.array.behavior", Default: "ignore", Choices: []string{"ignore", "optional_string"}},
		{Name: "field.name.adjustment.mode", Default: "none", Choices: avroname.Modes},
		{Name: "route.by.field", Default: "aggregatetype"},
		{Name: "route.topic.regex", Default: "(?<routedByValue>.*)"},
		{Name: "route.topic.replacement", Default: "outbox.event.${routedByValue}"},
		{Name: "route.tombstone.on.empty.payload", Kind: properties.Bool, Default: "false"},
		smt.NullOption,
		{
			Name: "tracing.*", Support: properties.Rejected,
			Note: "Tailrace starts no OpenTelemetry spans. Remove the key. To pass a trace's context on, " +
				"add an item such as traceparent:header to " + placementOption + ".",
		},
	},
	New: newOutbox,
}

// placement is an item of placementOption: column:place[:alias].
type placement struct {
	column
	place, alias string
}

func newOutbox(c smt.Config) smt.Func {
	o := &outbox{
		id:             columnOption(c, "table.field.event.id"),
		keys:           keyColumns(c),
		payload:        columnOption(c, "table.field.event.payload"),
		timestamp:      columnOption(c, "table.field.event.timestamp"),
		route:          columnOption(c, "route.by.field"),
		rename:         c.Rename("route.topic.regex", "route.topic.replacement"),
		placements:     placements(c),
		skipsMissing:   c.Text(missingOption) == "ignore",
		onUpdate:       c.Text("table.op.invalid.behavior"),
		emptyTombstone: c.Bool("route.tombstone.on.empty.payload"),
		nulls:          c.Nulls(),
	}
	if c.Has(legacyMissing) && !c.Has(missingOption) {
		c.Warn(legacyMissing, "is an old name, and is still supported").
			WithFix("replace it with %s, which is error or ignore", c.Key(missingOption))
		o.skipsMissing = !c.Bool(legacyMissing)
	}
	if slices.ContainsFunc(o.placements, func(p placement) bool { return p.place == "envelope" }) {
		o.wrapper = &outboxWrapper{version: columnOption(c, "table.field.event.schema.version"), singleName: c.Debezium.Before(2, 1)}
	}
	if c.Bool("table.expand.json.payload") {
		o.expander = &expander{
			keepsNulls:       c.Text("table.json.payload.null.behavior") == "optional_bytes",
			keepsEmptyArrays: c.Text("table.json.payload.empty.array.behavior") == "optional_string",
			adjustment:       avroname.Mode(c.Text("field.name.adjustment.mode")),
			release:          c.Debezium,
		}
	}
	return o.apply
}

func keyColumns(c smt.Config) []column {
	key := columnOption(c, "table.field.event.key")
	switch old := c.Debezium.Before(2, 0); {
	case old && c.Has("table.field.event.key"):
		return []column{key, columnOption(c, legacyKey)}
	case old:
		return []column{columnOption(c, legacyKey)}
	case c.Has(legacyKey):
		c.Warn(legacyKey, "is ignored, as in Debezium since 2.0").
			WithFix("replace it with %s, or set tailrace.debezium.version=1.9 to bring it back", key.option)
	}
	return []column{key}
}

func placements(c smt.Config) (all []placement) {
	for _, item := range c.List(placementOption) {
		parts := strings.Split(item, ":")
		for i := range parts {
			parts[i] = strings.TrimSpace(parts[i])
		}
		if len(parts) == 2 {
			parts = append(parts, "")
		}
		if len(parts) != 3 || !slices.Contains([]string{"header", "envelope", "partition"}, strings.ToLower(parts[1])) {
			c.Fail(placementOption, "has the item %.80q", item).
				WithFix("write column:header, column:envelope or column:partition, and then :alias if you want one")
			continue
		}
		all = append(all, placement{column{c.Key(placementOption), parts[0]}, strings.ToLower(parts[1]), cmp.Or(parts[2], parts[0])})
	}
	return all
}
