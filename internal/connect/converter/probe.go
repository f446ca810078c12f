package converter

import (
	"context"
	"errors"
	"math"

	"github.com/tailrace-cdc/tailrace/schemas/registry"
)

// Probe returns a function that checks a converter's schema registry, or nil if the converter has no registry. The
// function asks for a schema that does not exist, because only a registry answers with that error code.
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
