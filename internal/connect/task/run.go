package task

import (
	"context"

	"github.com/tailrace-cdc/tailrace/internal/metrics"
)

// Lease is the right to run connectors. Once lost, it is lost for good.
type Lease interface {
	// Check fails from the moment at which another worker may be given them.
	Check() error
	// Context ends when the loss is noticed.
	Context() context.Context
}

// Watcher hears how a run goes. It is called often, and must be quick.
type Watcher interface {
	// Started says that Kafka and the source or store have been found in order.
	Started()
	// Alive says that the run has moved, or idles as it should.
	Alive()
	// Stored says that records have become durable.
	Stored()
	// Uses names the topic of a record. It is called for each at least once between two offsets.
	Uses(topic string)
	// Meter takes all the rest.
	Meter() *metrics.Meter
}
