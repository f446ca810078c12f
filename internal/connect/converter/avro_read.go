package converter

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/tailrace-cdc/tailrace/internal/cache"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/schemas"
	"github.com/tailrace-cdc/tailrace/schemas/registry"
)

// wireHeaderBytes is the length of what precedes the data in Confluent's wire format: a zero byte and the schema's id.
const wireHeaderBytes = 5

// avroReader reads Confluent's wire format, and fetches each writer schema from the registry by its id.
type avroReader struct {
	registry *registry.Client
	readers  cache.Cache[int, *schemas.AvroReader]
}

func (r *avroReader) Read(ctx context.Context, data []byte) (record.Datum, error) {
	switch {
	case data == nil:
		return record.Datum{}, nil
	case len(data) < wireHeaderBytes || data[0] != 0:
		return record.Datum{}, unreadable("it does not start with a zero byte and a schema id, as Avro in Confluent's format does").
			WithFix("check the converter")
	}
	id := int(binary.BigEndian.Uint32(data[1:]))
	reader, err := r.readers.Get(id, func() (*schemas.AvroReader, error) { return r.fetch(ctx, id) })
	if err != nil {
		return record.Datum{}, err
	}
	value, err := reader.Read(data[wireHeaderBytes:])
	if err != nil {
		return record.Datum{}, unreadable("under schema %d, %v", id, err)
	}
	return record.Datum{Schema: reader.Schema(), Value: value}, nil
}

func (r *avroReader) fetch(ctx context.Context, id int) (*schemas.AvroReader, error) {
	text, err := r.registry.Schema(ctx, id)
	if errors.Is(err, registry.ErrUnknownID) {
		return nil, fmt.Errorf("%w: %w", ErrUnreadable, err)
	} else if err != nil {
		return nil, fmt.Errorf("needs a schema: %w", err)
	}
	reader, err := schemas.ParseAvro(text)
	if err != nil {
		return nil, fmt.Errorf("%w: schema %d: %w", ErrUnreadable, id, err)
	}
	return reader, nil
}
