package converter

import (
	"context"
	"errors"

	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// ErrNoRegistry says that a record is in Avro, and no registry is known.
var ErrNoRegistry = errors.New("is in Avro, which needs a schema registry")

// Detector reads Avro, and JSON with or without its schema, whichever comes.
type Detector struct {
	json jsonReader
	avro avroReader
}

// NewDetector takes the Avro converter's settings for a registry, if there are any.
func NewDetector(settings properties.Section) *Detector {
	d := &Detector{json: jsonReader{mayFrame: true}}
	if url, _ := settings.Raw("schema.registry.url"); url != "" {
		d.avro.registry = newRegistry(settings.Read(registryDefinitions))
	}
	return d
}

// Read is a Converter's.
func (d *Detector) Read(ctx context.Context, data []byte) (record.Datum, error) {
	switch {
	case len(data) == 0 || data[0] != 0:
		return d.json.Read(ctx, data)
	case len(data) >= wireHeadBytes && d.avro.registry == nil:
		return record.Datum{}, ErrNoRegistry
	default:
		return d.avro.Read(ctx, data)
	}
}
