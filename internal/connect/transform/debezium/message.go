package debezium

import (
	"bytes"
	"slices"

	"github.com/tailrace-cdc/tailrace/internal/cache"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform/smt"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/schemas"
)

const messageName = "io.debezium.connector.postgresql.MessageValue"

var decodeMessageContent = smt.Class{
	Name:        "io.debezium.connector.postgresql.transforms.DecodeLogicalDecodingMessageContent",
	Definitions: properties.Definitions{{Name: "fields.null.include", Kind: properties.Bool, Default: "false"}},
	HeaderList:  smt.SameList,
	New: func(c smt.Config) smt.Func {
		return (&messageDecoder{expander: expander{keepsNulls: c.Bool("fields.null.include")}}).apply
	},
}

// messageDecoder turns a logical decoding message whose content is JSON into an insert event.
type messageDecoder struct {
	expander
	derived cache.Cache[[2]*schemas.Schema, *schemas.Schema] // keyed by the schemas of the message and its content
}

func (m *messageDecoder) apply(r *record.Record) error {
	event, ok := r.Value.Value.(*schemas.Struct)
	if !ok || event.Schema.Name != messageName {
		return nil
	}
	v, _ := smt.Path{"message", "content"}.Value(event, smt.KeepNulls)
	content, ok := v.([]byte)
	if !ok {
		return check.Errorf("field message.content holds %s", smt.Describe(v)).WithFix("set binary.handling.mode=bytes")
	}
	row, err := m.expand("", bytes.ToValidUTF8(content, []byte("\uFFFD")))
	if err != nil {
		return check.Errorf("field message.content cannot be decoded, as %w", err).
			WithFix("filter out such messages with message.prefix.include.list")
	}
	message := event.Schema.Index("message")
	schema, err := m.derived.Get([2]*schemas.Schema{event.Schema, row.Schema}, func() (*schemas.Schema, error) {
		s := &schemas.Schema{Type: schemas.TypeStruct, Name: messageName + envelopeSuffix}
		s.Fields = slices.Delete(slices.Clone(event.Schema.Fields), message, message+1)
		return s, smt.AddFields(s, schemas.Field{Name: "after", Schema: row.Schema})
	})
	if err != nil {
		return err
	}
	insert := smt.UseDefaults.Copy(event, schema, row)
	insert.Values = slices.Delete(insert.Values, message, message+1)
	if op := schema.Index("op"); op >= 0 {
		insert.Values[op] = "c"
	}
	r.Key, r.Value = record.Datum{}, smt.Datum(insert)
	return nil
}
