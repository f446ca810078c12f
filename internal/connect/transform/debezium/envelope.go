package debezium

import (
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform/smt"
	"github.com/tailrace-cdc/tailrace/schemas"
)

const envelopeSuffix = ".Envelope"

var (
	requiredString = &schemas.Schema{Type: schemas.TypeString}
	optionalString = &schemas.Schema{Type: schemas.TypeString, Optional: true}
)

// envelopeOf returns a change event's value, or nil for any other record, such as a tombstone or a heartbeat. Like
// Debezium, it recognises a change event by the name of its schema.
func envelopeOf(r *record.Record) *schemas.Struct {
	if r.Value.Schema == nil || !strings.HasSuffix(r.Value.Schema.Name, envelopeSuffix) {
		return nil
	}
	envelope, _ := r.Value.Value.(*schemas.Struct)
	return envelope
}

// nestedStruct returns the struct in a field of s, or nil if the field is missing or holds no struct.
func nestedStruct(s *schemas.Struct, name string) *schemas.Struct {
	nested, _ := smt.KeepNulls.Field(s, name).Value.(*schemas.Struct)
	return nested
}

func operation(envelope *schemas.Struct) string {
	op, _ := smt.KeepNulls.Field(envelope, "op").Value.(string)
	return op
}
