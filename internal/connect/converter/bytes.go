package converter

import (
	"context"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/schemas"
)

const delegateKey = "delegate.converter.type"

var delegateDefinitions = properties.Definitions{
	{Name: delegateKey, Note: "The converter for values that are not bytes, such as heartbeats."},
	{Name: delegateKey + ".*", Note: "The settings of the delegate converter."},
}

var (
	byteArrayClass  = properties.Class{Name: "org.apache.kafka.connect.converters.ByteArrayConverter"}
	binaryDataClass = properties.Class{Name: "io.debezium.converters.BinaryDataConverter", Definitions: delegateDefinitions}

	// In Java, each of the next two converters accepts only one of the classes that hold bytes. Go has only []byte.
	debeziumByteArrayClass = properties.Class{
		Name: "io.debezium.converters.ByteArrayConverter", Definitions: delegateDefinitions, Note: "The same as BinaryDataConverter.",
	}
	byteBufferClass = properties.Class{
		Name: "io.debezium.converters.ByteBufferConverter", Definitions: delegateDefinitions, Note: "The same as BinaryDataConverter.",
	}
)

// passthrough is a converter that writes bytes unchanged, and hands any other value to its delegate.
type passthrough struct {
	delegate Converter
	// fix is the advice given for a value that is not bytes, if there is no delegate.
	fix string
}

func newDelegating(settings properties.Values, role Role) passthrough {
	switch {
	case role == Header: // Debezium reads no settings in this role.
		return passthrough{fix: "choose another class for header.converter"}
	case settings.Text(delegateKey) == "":
		return passthrough{fix: "name a converter for it in " + settings.Key(delegateKey)}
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
			return nonNil(append(dst, v...)), nil
		}
	}
	if c.delegate == nil {
		return nil, check.Errorf("topic %s has data that is not plain bytes", topic).WithFix("%s", c.fix)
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
