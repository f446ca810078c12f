package converter

import (
	"context"
	"errors"

	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/schemas/registry"
)

// ErrNoRegistry is a Detector's error for a record in Avro, if no schema registry is configured.
var ErrNoRegistry = errors.New("is in Avro, which needs a schema registry")

// Detector reads Avro, and JSON with or without a schema. It detects each record's format from the first byte.
type Detector struct {
	json jsonReader
	avro avroReader
}

// NewDetector returns a Detector. It can read Avro only if the settings, which are named as the Avro converter's are,
// include schema.registry.url.
func NewDetector(settings properties.Section) *Detector {
	d := &Detector{json: jsonReader{schemaAllowed: true}}
	d.avro.registry = NewRegistry(settings)
	return d
}

// NewRegistry returns the client of the registry in settings that are named as the Avro converter's are. It returns nil
// if they have no schema.registry.url.
func NewRegistry(settings properties.Section) *registry.Client {
	if url, _ := settings.Raw("schema.registry.url"); url == "" {
		return nil
	}
	return newRegistry(settings.Read(registryDefinitions))
}

// Read decodes a key or a value as Converter.Read does.
func (d *Detector) Read(ctx context.Context, data []byte) (record.Datum, error) {
	switch {
	case len(data) == 0 || data[0] != 0:
		return d.json.Read(ctx, data)
	case len(data) >= wireHeaderBytes && d.avro.registry == nil:
		return record.Datum{}, ErrNoRegistry
	default:
		return d.avro.Read(ctx, data)
	}
}
