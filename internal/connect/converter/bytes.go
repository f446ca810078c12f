package converter

import (
	"context"
	"fmt"

	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/schemas"
)

const delegateKey = "delegate.converter.type"

var delegateDefinitions = properties.Definitions{
	{Name: delegateKey, Note: "The converter for whatever is not bytes, such as heartbeats."},
	{Name: delegateKey + ".*", Note: "That converter's settings."},
}

var (
	byteArrayClass  = properties.Class{Name: "org.apache.kafka.connect.converters.ByteArrayConverter"}
	binaryDataClass = properties.Class{Name: "io.debezium.converters.BinaryDataConverter", Definitions: delegateDefinitions}

	// In Java, each of these two takes only one of the classes that hold bytes.
	debeziumByteArrayClass = properties.Class{
		Name: "io.debezium.converters.ByteArrayConverter", Definitions: delegateDefinitions, Note: "The same as BinaryDataConverter.",
	}
	byteBufferClass = properties.Class{
		Name: "io.debezium.converters.ByteBufferConverter", Definitions: delegateDefinitions, Note: "The same as BinaryDataConverter.",
	}
)

// passthrough writes bytes as they are, and hands anything else to its delegate.
type passthrough struct {
	delegate Converter
	// remedy is for when there is no delegate.
	remedy string
}

func newDelegating(settings properties.Values, role Role) passthrough {
	switch {
	case role == Header: // Debezium reads no settings in this role.
		return passthrough{remedy: "choose another class for header.converter"}
	case settings.Text(delegateKey) == "":
		return passthrough{remedy: "name a converter for it in " + settings.Key(delegateKey)}
	default:
		return passthrough{delegate: New(settings.Section, delegateKey, role)}
	}
}

func (c passthrough) Append(ctx context.Context, dst []byte, topic string, d record.Datum) ([]byte, error) {
	if d.Schema == nil || d.Schema.Type == schemas.TypeBytes {
		switch v := d.Value.(type) {
		case nil:
			return nil, nil
		case []byte:
			return present(append(dst, v...)), nil
		}
	}
	if c.delegate == nil {
		return nil, fmt.Errorf("topic %s has data that is not plain bytes; %s", topic, c.remedy)
	}
	return c.delegate.Append(ctx, dst, topic, d)
}

func (c passthrough) AppendPayload(dst []byte, s *schemas.Schema, payload []byte) ([]byte, bool) {
	if delegate, ok := c.delegate.(Verbatim); ok && s != nil && s.Type != schemas.TypeBytes {
		return delegate.AppendPayload(dst, s, payload)
	}
	return dst, false
}

var optionalBytes = &schemas.Schema{Type: schemas.TypeBytes, Optional: true}

func (passthrough) Read(_ context.Context, data []byte) (record.Datum, error) {
	if data == nil {
		return record.Datum{Schema: optionalBytes}, nil
	}
	return record.Datum{Schema: optionalBytes, Value: data}, nil
}
