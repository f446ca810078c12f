package converter

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/tailrace-cdc/tailrace/internal/cache"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/schemas"
)

const (
	strategyPackage     = "io.confluent.kafka.serializers.subject."
	topicStrategy       = strategyPackage + "TopicNameStrategy"
	recordStrategy      = strategyPackage + "RecordNameStrategy"
	topicRecordStrategy = strategyPackage + "TopicRecordNameStrategy"

	prefixSerializer = "io.confluent.kafka.serializers.schema.id.PrefixSchemaIdSerializer"

	ownSchemaOnly  = "Tailrace always writes a record with the record's own schema, and looks up that schema's id. Remove the key."
	fromAvroOnly   = "An Avro enum is read as a string, and an Avro fixed as bytes."
	lookupOnlyNote = "Rejected if auto.register.schemas=false. Otherwise it has no effect."
)

var avroClass = properties.Class{
	Name: "io.confluent.connect.avro.AvroConverter",
	Definitions: slices.Concat(registryDefinitions, properties.Definitions{
		{Name: "auto.register.schemas", Kind: properties.Bool, Default: "true"},
		{Name: "connect.meta.data", Kind: properties.Bool, Default: "true"},
		{Name: "scrub.invalid.names", Kind: properties.Bool, Default: "false"},
		ignoreDefaultsOption,
		strategyDefinition(Key),
		strategyDefinition(Value),
		{Name: "use.latest.version", Kind: properties.Bool, Default: "false", Note: lookupOnlyNote},
		{Name: "use.schema.id", Kind: properties.Int, Default: "-1", Note: lookupOnlyNote},
		{Name: "use.schema.guid", Support: properties.Rejected, Note: ownSchemaOnly},
		{Name: "use.latest.with.metadata", Support: properties.Rejected, Note: ownSchemaOnly},
		{
			Name: "*.schema.id.serializer", Default: prefixSerializer, Support: properties.Rejected,
			Note: "Tailrace always writes the schema id before the data. Remove the key.",
		},
		{
			Name: "context.name.strategy", Default: "io.confluent.kafka.serializers.context.NullContextNameStrategy",
			Support: properties.Rejected, Note: "End schema.registry.url with /contexts/NAME instead.",
		},
		{
			Name: "rule.executors", Support: properties.Rejected,
			Note: "Tailrace does not run the rules of data contracts. Use transforms instead.",
		},
		{
			Name: "discard.type.doc.default", Default: "false", Support: properties.Rejected,
			Note: "Remove the key. The records then get a new schema version.",
		},
		{
			Name: "allow.optional.map.keys", Default: "false", Support: properties.Rejected,
			Note: "Remove the key. The keys of Debezium's maps are never optional.",
		},
		{Name: "enhanced.avro.schema.support", Support: properties.Ignored, Note: fromAvroOnly},
		{Name: "generalized.sum.type.support", Support: properties.Ignored, Note: fromAvroOnly},
		{Name: "latest.compatibility.strict", Support: properties.Ignored},
		{Name: "id.compatibility.strict", Support: properties.Ignored},
		{Name: "schemas.cache.config", Support: properties.Ignored},
		{Name: "max.schemas.per.subject", Support: properties.Ignored},
		{Name: "schemas.enable", Support: properties.Ignored, Note: "This is an option of the JSON converter."},
	}),
	Note: "This converter cannot be used for headers.",
}

func strategyKey(role Role) string { return role.String() + ".subject.name.strategy" }

// strategyDefinition defines the option that chooses the subject name strategy for keys or for values.
func strategyDefinition(role Role) properties.Definition {
	return properties.Definition{
		Name: strategyKey(role), Default: topicStrategy, Choices: []string{topicStrategy, recordStrategy, topicRecordStrategy},
		Unsupported: []string{strategyPackage + "AssociatedNameStrategy"},
		Note:        "Choose a strategy that names the subject after the topic, the record, or both.",
	}
}

// avro is Confluent's AvroConverter. It writes Confluent's wire format: a zero byte, the schema's id, and the data.
type avro struct {
	options  schemas.AvroOptions
	nulls    Nulls
	role     Role
	strategy string
	// findID registers a schema, or only looks it up if auto.register.schemas is false.
	findID func(ctx context.Context, subject, schema string) (int, error)

	writers cache.Cache[topicSchema, avroWriter]
	// ids saves a request to the registry when equal schemas are at different addresses.
	ids cache.Cache[subjectSchema, int]
	avroReader
}

type topicSchema struct {
	topic  string
	schema *schemas.Schema
}

type subjectSchema struct{ subject, text string }

// avroWriter is a compiled schema with its id in the registry.
type avroWriter struct {
	*schemas.Avro
	id int
}

func newAvro(settings properties.Values, role Role) *avro {
	nulls := readNulls(settings, ignoreDefaultsOption)
	c := &avro{
		nulls:    nulls,
		role:     role,
		strategy: settings.Text(strategyKey(role)),
		options: schemas.AvroOptions{
			OmitMetadata: !settings.Bool("connect.meta.data"),
			ScrubNames:   settings.Bool("scrub.invalid.names"),
			KeepNulls:    !nulls.Replaced,
		},
	}
	client := newRegistry(settings)
	c.registry = client
	if settings.Bool("auto.register.schemas") {
		c.findID = client.Register
		return c
	}
	// Confluent's converter also applies these two options only when it does not register schemas.
	if settings.Bool("use.latest.version") {
		settings.Fail("use.latest.version", "is not supported").WithFix("%s", ownSchemaOnly)
	}
	if settings.Int("use.schema.id") >= 0 {
		settings.Fail("use.schema.id", "is not supported").WithFix("%s", ownSchemaOnly)
	}
	c.findID = client.Lookup
	return c
}

func (c *avro) Append(ctx context.Context, dst []byte, topic string, d record.Datum) ([]byte, error) {
	if d.Value == nil && (d.Schema == nil || d.Schema.Optional) {
		return nil, nil
	}
	w, err := c.writers.Get(topicSchema{topic, d.Schema}, func() (avroWriter, error) { return c.prepare(ctx, topic, d.Schema) })
	if err != nil {
		return nil, err
	}
	if dst, err = w.Append(binary.BigEndian.AppendUint32(append(dst, 0), uint32(w.id)), d.Value); err != nil {
		return nil, err
	}
	return dst, nil
}

// prepare compiles a schema, and finds its id under the topic's subject.
func (c *avro) prepare(ctx context.Context, topic string, s *schemas.Schema) (w avroWriter, err error) {
	if w.Avro, err = schemas.CompileAvro(s, c.options); err != nil {
		return w, err
	}
	subject, err := c.subject(topic, w.RecordName())
	if err != nil {
		return w, err
	}
	w.id, err = c.ids.Get(subjectSchema{subject, w.Schema()}, func() (int, error) { return c.findID(ctx, subject, w.Schema()) })
	return w, err
}

func (c *avro) subject(topic, recordName string) (string, error) {
	switch {
	case c.strategy == topicStrategy:
		return topic + "-" + c.role.String(), nil
	case recordName == "":
		return "", check.Errorf("the %s on topic %s is not a required struct, and has no record name for its subject", c.role, topic).
			WithFix("set %s to %s", strategyKey(c.role), topicStrategy)
	case c.strategy == recordStrategy:
		return recordName, nil
	default:
		return topic + "-" + recordName, nil
	}
}
