// Package transform runs a connector's transforms and predicates.
package transform

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform/smt"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// Chain is a connector's transforms, in order. It caches the schemas that it derives, and is not safe for concurrent
// use.
type Chain struct {
	steps            []step
	inSink           bool
	tombstone        tombstoneHeaders
	nullsAsInConnect []string
}

// step is one configured transform of a Chain.
type step struct {
	alias, class string
	apply        smt.Func
	// when is nil for a transform with no predicate.
	when       *predicate
	negate     bool
	routesOnly bool
	// diverts is set if the step may choose a topic by more than the old topic.
	diverts    bool
	readsExact bool
	headerList smt.HeaderList
}

// stepOptions are the options that Connect itself reads under a transform's prefix.
var stepOptions = properties.Definitions{
	{Name: "type"},
	{Name: "predicate"},
	{Name: "negate", Kind: properties.Bool, Default: "false"},
	{Name: "plugin.version", Support: properties.Ignored},
}

// New builds a source connector's Chain from the keys transforms and predicates, and the keys under them. debezium is
// the release of Debezium to behave like, as major.minor. New adds any problems to the section's report. If one of
// them is an error, the Chain must not be applied.
func New(config properties.Section, debezium string) *Chain {
	return newChain(config, smt.Config{Debezium: envelope.Release(debezium)})
}

// NewForSink is like New, but builds the Chain of a sink connector, whose records come from a topic.
func NewForSink(config properties.Section) *Chain { return newChain(config, smt.Config{InSink: true}) }

func newChain(config properties.Section, shared smt.Config) *Chain {
	predicates := map[string]*predicate{}
	for _, alias := range aliases(config, "predicates") {
		predicates[alias] = newPredicate(config.Under("predicates").Under(alias))
	}
	c := Chain{inSink: shared.InSink}
	for _, alias := range aliases(config, "transforms") {
		section := config.Under("transforms").Under(alias)
		class, side := findTransform(section)
		if class == nil {
			continue
		}
		values := section.Read(slices.Concat(stepOptions, class.Definitions))
		shared.Values, shared.Side = values, side
		shared.DefaultNulls = func() smt.Nulls { return c.defaultNulls(config, section) }
		s := step{
			alias:      alias,
			class:      class.Name,
			apply:      class.New(shared),
			negate:     values.Bool("negate"),
			readsExact: class.ReadsExact,
			headerList: class.HeaderList,
		}
		var listed bool
		switch name := values.Text("predicate"); {
		case name != "":
			if s.when, listed = predicates[name]; !listed {
				section.Fail("predicate", "names %.80q, which %s does not list", name, config.Key("predicates")).WithFix("add it there")
			}
		case values.Has("negate"):
			section.Fail("negate", "has no predicate to negate").WithFix("set %s, or remove this", section.Key("predicate"))
		}
		s.routesOnly = class.RoutesOnly && (s.when == nil || s.when.readsTopicOnly)
		s.diverts = (class.RoutesOnly && !s.routesOnly) || (class.Diverts != nil && class.Diverts(shared))
		c.steps = append(c.steps, s)
	}
	return &c
}

// aliases reads the list of transforms or of predicates. It warns of an alias that has a type but is not in the list.
func aliases(config properties.Section, list string) (listed []string) {
	text, _ := config.Raw(list)
	for alias := range strings.SplitSeq(text, ",") {
		if alias = strings.TrimSpace(alias); slices.Contains(listed, alias) {
			config.Fail(list, "lists %.80q twice", alias).WithFix("give each use an alias of its own")
		} else if alias != "" {
			listed = append(listed, alias)
		}
	}
	section := config.Under(list)
	for _, name := range section.Names() {
		owns := func(alias string) bool { return strings.HasPrefix(name, alias+".") }
		if alias, ok := strings.CutSuffix(name, ".type"); ok && !strings.HasSuffix(alias, ".target") && !slices.ContainsFunc(listed, owns) {
			section.Warn(name, "has no effect").WithFix("to use it, add %s to %s", alias, config.Key(list))
		}
	}
	return listed
}

// IsOnly reports whether the chain is a single transform of the given class, with no predicate.
func (c *Chain) IsOnly(class string) bool {
	return len(c.steps) == 1 && c.steps[0].class == class && c.steps[0].when == nil
}

// RoutesOnly reports whether the chain changes only a record's topic, and the new topic depends only on the old one.
// It is true of an empty chain.
func (c *Chain) RoutesOnly() bool {
	return !slices.ContainsFunc(c.steps, func(s step) bool { return !s.routesOnly })
}

// Route returns the topic to which the chain sends the records of a topic. known is false if only the records can tell.
func (c *Chain) Route(topic string) (routed string, known bool, err error) {
	r := record.Record{Topic: topic}
	for _, s := range c.steps {
		if s.routesOnly {
			err = c.run(s, &r)
		}
		if s.diverts || err != nil {
			return "", false, err
		}
	}
	return r.Topic, true, nil
}

// Apply runs the transforms on a record. It sets the fields of r, but changes nothing that they point to, not even the
// array of headers. keep is false if the record is dropped or a transform fails. Records must be applied in order,
// because a tombstone gets headers from the delete event before it.
func (c *Chain) Apply(r *record.Record) (keep bool, err error) {
	r.Headers = slices.Clip(r.Headers)
	if !c.inSink {
		c.tombstone.startRecord(r)
	}
	attached := false
	for _, s := range c.steps {
		if s.readsExact && attached {
			detachExact(r)
		}
		attached = !s.readsExact && (attached || (!s.routesOnly && attachExact(r)))
		topic := r.Topic
		if err := c.run(s, r); errors.Is(err, smt.ErrDrop) {
			return false, nil
		} else if err != nil {
			return false, fmt.Errorf("transform %s, on a record of %s: %w", s.alias, topic, err)
		}
	}
	if attached {
		detachExact(r)
	}
	return true, nil
}

// run applies one transform, unless its predicate excludes the record.
func (c *Chain) run(s step, r *record.Record) error {
	if s.when != nil {
		if holds, err := s.when.test(r); err != nil || holds == s.negate {
			return err
		}
	}
	before := *r
	err := s.apply(r)
	c.tombstone.recordStep(s.headerList, &before, r)
	return err
}
