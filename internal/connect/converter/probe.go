package converter

import "context"

// Probe returns a function that checks a converter's schema registry, or nil if the converter has no registry.
func Probe(c Converter) func(context.Context) error {
	switch c := c.(type) {
	case passthrough:
		return Probe(c.delegate)
	case *avro:
		return c.registry.Probe
	default:
		return nil
	}
}
