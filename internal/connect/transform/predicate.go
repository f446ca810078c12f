package transform

import (
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/cache"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform/smt"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// predicate is a configured condition that decides whether a transform applies to a record.
type predicate struct {
	test           func(*record.Record) (bool, error)
	readsTopicOnly bool
}

const predicatePackage = "org.apache.kafka.connect.transforms.predicates."

var predicateClasses = []struct {
	name        string
	definitions properties.Definitions
	new         func(smt.Config) *predicate
}{
	{predicatePackage + "TopicNameMatches", properties.Definitions{{Name: "pattern", Required: true}}, topicNameMatches},
	{predicatePackage + "HasHeaderKey", properties.Definitions{{Name: "name", Required: true}}, hasHeaderKey},
	{predicatePackage + "RecordIsTombstone", nil, recordIsTombstone},
}

// newPredicate builds the predicate that a section configures. If the section names no known class, newPredicate
// reports an error and returns nil.
func newPredicate(section properties.Section) *predicate {
	name := className(section)
	var known []string
	for _, class := range predicateClasses {
		if matchesClass(name, class.name) {
			options := slices.Concat(properties.Definitions{{Name: "type"}}, class.definitions)
			return class.new(smt.Config{Values: section.Read(options)})
		}
		known = append(known, simpleName(class.name))
	}
	section.Fail("type", "%.200q is not supported, since Tailrace runs no Java", name).
		WithFix("choose from %s in %s", strings.Join(known, ", "), strings.TrimSuffix(predicatePackage, "."))
	return nil
}

func topicNameMatches(c smt.Config) *predicate {
	pattern := c.Pattern("pattern")
	var results cache.Cache[string, bool]
	return &predicate{readsTopicOnly: true, test: func(r *record.Record) (bool, error) {
		return results.Get(r.Topic, func() (bool, error) { return pattern.Matches(r.Topic) })
	}}
}

func hasHeaderKey(c smt.Config) *predicate {
	name := c.Text("name")
	return &predicate{test: func(r *record.Record) (bool, error) {
		_, found := smt.FirstHeader(r, name)
		return found, nil
	}}
}

func recordIsTombstone(smt.Config) *predicate {
	return &predicate{test: func(r *record.Record) (bool, error) { return r.Value.Value == nil, nil }}
}
