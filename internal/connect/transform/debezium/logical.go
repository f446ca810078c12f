package debezium

import (
	"fmt"
	"slices"

	"github.com/tailrace-cdc/tailrace/internal/cache"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform/smt"
	"github.com/tailrace-cdc/tailrace/internal/debezium/avroname"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/schemas"
)

var (
	byLogicalTableRouter = logicalRouterClass("ByLogicalTableRouter", "__dbz__physicalTableIdentifier")
	toLogicalTopicRouter = logicalRouterClass("ToLogicalTopicRouter", "__dbz__sourceIdentifier")
)

func logicalRouterClass(name, keyField string) smt.Class {
	return smt.Class{
		Name:    javaPackage + name,
		Diverts: smt.Always,
		Definitions: properties.Definitions{
			{Name: "topic.regex", Required: true},
			{Name: "topic.replacement", Required: true},
			{Name: "key.enforce.uniqueness", Kind: properties.Bool, Default: "true"},
			{Name: "key.field.name", Default: keyField},
			{Name: "key.field.regex"},
			{Name: "key.field.replacement"},
			{
				Name: "schema.name.adjustment.mode", Default: "none", Choices: avroname.Modes,
				Note: "The default is avro if tailrace.debezium.version is below 2.0.",
			},
			smt.NullOption,
			{Name: "logical.*.cache.size", Support: properties.Ignored},
		},
		HeaderList: smt.NewListIfRouted,
		New:        newLogicalRouter,
	}
}

// logicalRouter sends several tables to one topic, under one set of schema names.
type logicalRouter struct {
	rename smt.Rename
	// origin turns the old topic into the value of the field that is added to the key. If origin is nil, that value is
	// the old topic itself.
	origin     smt.Rename
	keyFields  []schemas.Field
	adjustment avroname.Mode
	nulls      smt.Nulls
	derived    cache.Cache[renaming, *schemas.Schema]
}

// renaming is a schema with the topic and the suffix that make up its new name.
type renaming struct {
	old           *schemas.Schema
	topic, suffix string
}

func newLogicalRouter(c smt.Config) smt.Func {
	l := &logicalRouter{
		rename:     c.Rename("topic.regex", "topic.replacement"),
		adjustment: avroname.Mode(c.Text("schema.name.adjustment.mode")),
		nulls:      c.NullsBefore(3, 6),
	}
	if c.Debezium.Before(2, 0) && !c.Has("schema.name.adjustment.mode") {
		l.adjustment = "avro"
	}
	if c.Bool("key.enforce.uniqueness") {
		l.keyFields = []schemas.Field{{Name: c.Text("key.field.name"), Schema: requiredString}}
	}
	if c.Text("key.field.regex") != "" {
		if c.Text("key.field.replacement") == "" {
			c.Fail("key.field.replacement", "is required with %s", c.Key("key.field.regex")).WithFix("set it")
		}
		l.origin = c.Rename("key.field.regex", "key.field.replacement")
	}
	return l.apply
}

func (l *logicalRouter) apply(r *record.Record) error {
	topic, matched, err := l.rename(r.Topic)
	if err != nil || !matched || topic == "" {
		return err
	}
	if r.Key, err = l.key(r, topic); err != nil {
		return err
	}
	if envelope := envelopeOf(r); envelope != nil {
		r.Value = smt.Datum(l.envelope(envelope, topic))
	}
	r.Topic = topic
	return nil
}

func (l *logicalRouter) key(r *record.Record, topic string) (record.Datum, error) {
	if r.Key.Value == nil {
		return record.Datum{}, nil
	}
	old, err := smt.AsStruct(r.Key.Value)
	if err != nil {
		return record.Datum{}, fmt.Errorf("the key %w", err)
	}
	to := renaming{old.Schema, topic, ".Key"}
	schema, err := l.derived.Get(to, func() (*schemas.Schema, error) {
		s := l.renamed(to)
		return s, smt.AddFields(s, l.keyFields...)
	})
	if err != nil {
		return record.Datum{}, err
	}
	key := l.nulls.Copy(old, schema)
	if l.keyFields != nil {
		origin := r.Topic
		if l.origin != nil {
			origin, _, err = l.origin(r.Topic)
		}
		key.Values = append(key.Values, origin)
	}
	return smt.Datum(key), err
}

func (l *logicalRouter) envelope(old *schemas.Struct, topic string) *schemas.Struct {
	to := renaming{old.Schema, topic, envelopeSuffix}
	schema, _ := l.derived.Get(to, func() (*schemas.Schema, error) {
		s := l.renamed(to)
		var row *schemas.Schema
		for i, f := range s.Fields {
			if isRow(f) {
				if row == nil || !slices.Equal(row.Fields, f.Schema.Fields) {
					row = l.renamed(renaming{f.Schema, topic, ".Value"})
				}
				s.Fields[i].Schema = row
			}
		}
		return s, nil
	})
	envelope := smt.UseDefaults.Copy(old, schema)
	for i, f := range schema.Fields {
		if row, ok := envelope.Values[i].(*schemas.Struct); ok && isRow(f) {
			envelope.Values[i] = l.nulls.Copy(row, f.Schema)
		}
	}
	return envelope
}

func isRow(f schemas.Field) bool { return f.Name == "before" || f.Name == "after" }

func (l *logicalRouter) renamed(to renaming) *schemas.Schema {
	s := *to.old
	s.Name, s.Default, s.Fields = l.adjustment.Schema(to.topic+to.suffix), nil, slices.Clone(s.Fields)
	return &s
}
