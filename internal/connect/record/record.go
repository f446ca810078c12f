// Package record defines a Connect record as transforms and converters see it.
package record

import (
	"time"

	"github.com/tailrace-cdc/tailrace/schemas"
)

// AnyPartition leaves the choice of partition to the producer.
const AnyPartition = -1

// Record is one record on its way to a topic, or from a topic. Whoever holds a Record may set its fields, but must not
// change the values that they point to, which other records may share.
type Record struct {
	Topic      string
	Partition  int32
	Key, Value Datum
	// Offset is known only in a sink connector.
	Offset int64
	// Timestamp is zero in a source connector, until a transform sets it.
	Timestamp time.Time
	Headers   []Header
}

// Datum is a value with its schema. The value and the schema may each be nil.
type Datum struct {
	Schema *schemas.Schema
	Value  any
}

// Header is a named Datum. A record may have several headers of one name.
type Header struct {
	Name string
	Datum
}
