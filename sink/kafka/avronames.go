package kafka

import (
	"cmp"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/debezium/avroname"
)

// These are Debezium's two ways to adjust a name. The first writes _ for each character that Avro does not take, and the
// second writes the character's code.
const (
	byUnderscore avroname.Mode = "avro"
	byCode       avroname.Mode = "avro_unicode"
)

// avroFields returns the name of each column's field. Where underscores would give several columns one name, those
// that need adjusting get codes instead.
func avroFields(t *envelope.Table) []string {
	names, uses := make([]string, len(t.Columns)), map[string]int{}
	for i, column := range t.Columns {
		names[i] = byUnderscore.Field(column.Name)
		uses[names[i]]++
	}
	for i, column := range t.Columns {
		if uses[names[i]] > 1 && names[i] != column.Name {
			names[i] = byCode.Field(column.Name)
		}
	}
	return names
}

// avroNamespace returns the namespace of a topic's schemas. Unlike Debezium, it also adjusts a later part that starts
// with a digit or is empty, which Avro's specification forbids.
func avroNamespace(topic string) string {
	parts := strings.Split(topic, ".")
	for i, part := range parts {
		parts[i] = cmp.Or(byUnderscore.Field(part), "_")
	}
	return strings.Join(parts, ".")
}
