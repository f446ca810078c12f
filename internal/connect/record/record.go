// Package record defines a Connect record as transforms and converters see it.
package record

import (
	"time"

	"github.com/tailrace-cdc/tailrace/schemas"
)

// AnyPartition leaves the choice of partition to the producer.
const AnyPartition = -1

// Record is one record on its way to a topic, or from one. Its holder may change it, but
// not the values inside it, which other records may share.
type Record struct {
	Topic      string
	Partition  int32
	Key, Value Datum
	// Offset is known only in a sink.
	Offset int64
	// Timestamp is zero in a source, until a transform sets it.
	Timestamp time.Time
	Headers   []Header
}

// Datum is a value with its schema. Either may be nil.
type Datum struct {
	Schema *schemas.Schema
	Value  any
}

// Header is a named Datum. Names may repeat.
type Header struct {
	Name string
	Datum
}
