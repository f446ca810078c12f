package envelope

import (
	"slices"
	"strconv"
	"time"

	"github.com/tailrace-cdc/tailrace/schemas"
)

// MessageEncoder writes the logical decoding messages that applications put in Postgres's WAL. It is not safe for
// concurrent use.
type MessageEncoder struct {
	opts                   EncoderOptions
	source                 sourceBlock
	content                codec
	keySchema, valueSchema *schemas.Schema
	key, value             []byte
}

// NewMessageEncoder returns an encoder for the messages of a Postgres database. It uses the options' Name, Style,
// NullSnapshotMark and Transaction.
func NewMessageEncoder(database string, opts EncoderOptions) *MessageEncoder {
	source := newSourceBlock(postgresConnector, &opts, &Table{Connector: postgresName, Database: database})
	e := &MessageEncoder{opts: opts, source: source, content: opts.binaryCodec(appendRaw)}
	e.content.schema.Optional = true
	named := func(name string, fields ...schemas.Field) *schemas.Schema {
		s := logical(schemas.TypeStruct, "connector."+postgresName+"."+name, fields...)
		if !opts.Release.Since(2, 0) {
			s.Version = 0
		}
		return &s
	}
	prefix := schemas.Optional("prefix", schemas.TypeString)
	e.keySchema = named("MessageKey", prefix)
	e.valueSchema = named("MessageValue",
		schemas.Required("op", schemas.TypeString), schemas.Optional("ts_ms", schemas.TypeInt64), source.field,
		schemas.Field{Name: "message", Schema: named("Message", prefix, schemas.Field{Name: "content", Schema: &e.content.schema})})
	if opts.Release.Since(3, 0) {
		e.valueSchema.Fields = slices.Insert(e.valueSchema.Fields, e.valueSchema.Index("message"), transactionField(opts.Release))
	}
	return e
}

// Schemas returns the schemas of the records' keys and values.
func (e *MessageEncoder) Schemas() (key, value *schemas.Schema) { return e.keySchema, e.valueSchema }

// Encode returns a record that stays valid until the next call.
func (e *MessageEncoder) Encode(prefix, content []byte, origin *Origin, now time.Time) Record {
	key := schemas.AppendJSONString(append(e.key[:0], `{"prefix":`...), prefix)
	key = append(key, '}')
	e.key = key
	v := strconv.AppendInt(append(e.value[:0], `{"op":"m","ts_ms":`...), now.UnixMilli(), 10)
	v = e.source.append(v, origin)
	if e.opts.Release.Since(3, 0) {
		v = e.opts.appendTransaction(v, origin)
	}
	v = schemas.AppendJSONString(append(v, `,"message":{"prefix":`...), prefix)
	v, _ = e.content.encode(append(v, `,"content":`...), content)
	v = append(v, "}}"...)
	e.value = v
	return Record{Key: e.key, Value: e.value}
}
