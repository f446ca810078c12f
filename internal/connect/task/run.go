package task

import (
	"context"

	"github.com/tailrace-cdc/tailrace/internal/metrics"
)

// Lease is the right to run tasks. A lost lease is never regained.
type Lease interface {
	// Check fails from the moment at which another worker may be given the tasks.
	Check() error
	// Context ends when the loss is noticed.
	Context() context.Context
}

// Watcher is told how a run is going. It is called often, and must return quickly.
type Watcher interface {
	// Started says that Kafka and the source or store have been reached and checked.
	Started()
	// Alive says that the run has made progress, or is idle because it has nothing to do.
	Alive()
	// Stored says that records have become durable.
	Stored()
	// Uses names the topic of a record. It is called at least once for each topic between two stored offsets.
	Uses(topic string)
	// Meter returns the meter for all other measurements.
	Meter() *metrics.Meter
}
