package transform

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/tailrace-cdc/tailrace/internal/connect/transform/confluent"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform/debezium"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform/kafka"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform/smt"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform/tailrace"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

var transformClasses = slices.Concat(debezium.Classes, kafka.Classes, confluent.Classes, []smt.Class{tailrace.ToAppend})

// Classes lists the transforms and then the predicates, as the manual shows them.
var Classes = func() (classes []properties.Class) {
	for _, c := range transformClasses {
		if c.Sides != nil {
			c.Note = strings.TrimSpace("Append " + suffixes(c.Sides) + " to the name. " + c.Note)
		}
		classes = append(classes, properties.Class{Name: c.Name, Definitions: c.Definitions, Note: c.Note})
	}
	for _, c := range predicateClasses {
		classes = append(classes, properties.Class{Name: c.name, Definitions: c.definitions})
	}
	return classes
}()

// Plugins returns the transforms and the predicates under the names that a config gives them, such as Cast$Value.
func Plugins() (transforms, predicates []properties.Class) {
	for _, c := range transformClasses {
		if c.Sides == nil {
			transforms = append(transforms, properties.Class{Name: c.Name, Definitions: c.Definitions})
		}
		for _, side := range c.Sides {
			transforms = append(transforms, properties.Class{Name: c.Name + "$" + string(side), Definitions: c.Definitions})
		}
	}
	return transforms, Classes[len(transformClasses):]
}

const (
	useKafkaFilter = "drop records by topic, header or tombstone with org.apache.kafka.connect.transforms.Filter " +
		"and a predicate, by operation with skipped.operations, or by content with a row filter on the publication"
	useRouteByField = "route by a column with route.by.field of ExtractNewRecordState, " +
		"or with io.confluent.connect.transforms.ExtractTopic$Value, and then RegexRouter"
)

// alternatives says what to use in place of each well-known class that is not supported.
var alternatives = map[string]string{
	"io.debezium.transforms.Filter":             useKafkaFilter,
	"io.confluent.connect.transforms.Filter":    useKafkaFilter,
	"io.debezium.transforms.ContentBasedRouter": useRouteByField,
}

// findTransform returns the class and the side that a section's type names. If the type names no supported class,
// findTransform reports an error and returns nil.
func findTransform(section properties.Section) (*smt.Class, smt.Side) {
	given := className(section)
	name, nested, _ := strings.Cut(given, "$")
	i := slices.IndexFunc(transformClasses, func(c smt.Class) bool { return matchesClass(name, c.Name) })
	if i < 0 {
		section.Fail("type", "%.200q is not supported, since Tailrace runs no Java", given).
			WithFix("%s", cmp.Or(alternatives[name], suggestion(name)))
		return nil, ""
	}
	switch class, side := &transformClasses[i], smt.Side(nested); {
	case class.Sides == nil && side != "":
		section.Fail("type", "has no nested class %.80s", side).WithFix("write %s", class.Name)
	case class.Sides != nil && !slices.Contains(class.Sides, side):
		section.Fail("type", "must say which part of the record it works on").WithFix("write %s followed by %s", class.Name, suffixes(class.Sides))
	default:
		return class, side
	}
	return nil, ""
}

// suggestion returns the fix for an unknown class. It names a class with a similar name, if there is one.
func suggestion(name string) string {
	for _, c := range transformClasses {
		near := len(name) < 2*len(c.Name) && levenshtein.ComputeDistance(name, c.Name) <= 2
		if near || simpleName(name) == simpleName(c.Name) || strings.HasPrefix(name, c.Name+".") {
			return "did you mean " + c.Name + "?"
		}
	}
	return "get the same effect from the transforms that docs/reference/transforms.md lists, or do the work in the consumer"
}

// className returns a section's type, and reports an error if the type is missing. A report keeps only the first error
// of each key, so callers need not check for an empty name.
func className(section properties.Section) string {
	name, _ := section.Raw("type")
	if name = strings.TrimSpace(name); name == "" {
		section.Fail("type", "is required").WithFix("set it to the name of a class")
	}
	return name
}

// matchesClass reports whether a name in a config refers to a class. Connect also accepts a name without its package.
func matchesClass(given, class string) bool { return given == class || given == simpleName(class) }

func simpleName(class string) string { return class[strings.LastIndex(class, ".")+1:] }

// suffixes lists the nested classes for a message, as in "$Key or $Value".
func suffixes(sides []smt.Side) string {
	names := make([]string, len(sides))
	for i, side := range sides {
		names[i] = "$" + string(side)
	}
	return strings.Join(names, " or ")
}
