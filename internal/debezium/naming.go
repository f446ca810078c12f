package debezium

import (
	"cmp"
	"regexp"
	"strings"
	"unicode/utf16"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/debezium/avroname"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

const (
	schemaNaming = "io.debezium.schema.SchemaTopicNamingStrategy"
	// DefaultNaming leaves a schema out of a topic's name, and keeps a database in it.
	DefaultNaming = "io.debezium.schema.DefaultTopicNamingStrategy"

	maxTopicLength = 249
)

var legalInTopic = regexp.MustCompile(`^[a-zA-Z0-9._-]*$`)

// naming holds the names of a connector's topics, schemas and fields.
type naming struct {
	prefix, delimiter      string
	withSchema             bool
	heartbeat, transaction string
	schemaMode, fieldMode  avroname.Mode
}

func readNaming(v properties.Values, release envelope.Release) naming {
	for _, name := range []string{"topic.prefix", "topic.delimiter", "topic.transaction",
		"topic.heartbeat.prefix", "topic.heartbeat.name", "notification.sink.topic.name"} {
		if !legalInTopic.MatchString(v.Text(name)) {
			v.Fail(name, "is %.80q, which cannot be in a topic's name", v.Text(name)).
				WithFix("use letters, digits, dots, hyphens and underscores")
		}
	}
	n := naming{
		prefix: v.Text("topic.prefix"), delimiter: v.Text("topic.delimiter"), withSchema: v.Text("topic.naming.strategy") == schemaNaming,
		schemaMode: avroname.Mode(v.Text("schema.name.adjustment.mode")), fieldMode: avroname.Mode(v.Text("field.name.adjustment.mode")),
	}
	n.heartbeat = cmp.Or(v.Text("topic.heartbeat.name"), v.Text("topic.heartbeat.prefix")+n.delimiter+n.prefix)
	n.transaction = n.prefix + n.delimiter + v.Text("topic.transaction")
	if old := v.Text("transaction.topic"); old != "" && !v.Has("topic.transaction") {
		v.Warn("transaction.topic", "is an old spelling, and still works").WithFix("use topic.transaction, which gives the name after the prefix")
		n.transaction = strings.ReplaceAll(old, "${database.server.name}", n.prefix)
	}

	sanitize := v.Bool("sanitize.field.names")
	if v.Has("sanitize.field.names") {
		v.Warn("sanitize.field.names", "is an old spelling, and still works").WithFix("use field.name.adjustment.mode")
	}
	if !release.Since(2, 0) {
		key, _ := v.Raw("key.converter")
		value, _ := v.Raw("value.converter")
		sanitize = sanitize || strings.Contains(key+value, "AvroConverter")
		if !v.Has("schema.name.adjustment.mode") {
			n.schemaMode = "avro"
		}
	}
	if sanitize && !v.Has("field.name.adjustment.mode") {
		n.fieldMode = "avro"
	}
	return n
}

func (n *naming) topic(t *envelope.Table) string {
	parts := []string{n.prefix, t.Schema, t.Name}
	if !n.withSchema {
		parts = []string{n.prefix, t.Name}
	}
	var topic []byte
	for _, unit := range utf16.Encode([]rune(strings.Join(parts, n.delimiter))) {
		if !legalInTopic.MatchString(string(rune(unit))) {
			unit = '_'
		}
		topic = append(topic, byte(unit))
	}
	return string(topic[:min(len(topic), maxTopicLength)])
}

func (n *naming) schemaName(t *envelope.Table, part string) string {
	return n.schemaMode.Schema(n.topic(t) + "." + part)
}
