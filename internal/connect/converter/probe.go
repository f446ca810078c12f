package converter

import (
	"context"
	"errors"
	"math"

	"github.com/tailrace-cdc/tailrace/schemas/registry"
)

// Probe returns a check of a converter's registry, or nil if it has none. The check asks
// for a schema that is not there, which a registry tells in a way that no other server does.
func Probe(c Converter) func(context.Context) error {
	switch c := c.(type) {
	case passthrough:
		return Probe(c.delegate)
	case *avro:
		return func(ctx context.Context) error {
			if _, err := c.registry.Schema(ctx, math.MaxInt32); !errors.Is(err, registry.ErrUnknownID) {
				return err
			}
			return nil
		}
	default:
		return nil
	}
}
