// Package plugin is the contract between a worker and the connectors that it
// runs: what a source or a sink implements, and what the worker gives it.
package plugin

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// Class is a connector class.
type Class struct {
	properties.Class
	// Version is that of the release which it stands in for.
	Version string
	// New checks a config, and does no I/O besides reading the files that it
	// names. If the report then has errors, the connector must not be run.
	New func(properties.Values) Connector
	// NewSink is a sink's New. A class has one of the two, unless it has a job of its own kind.
	NewSink func(properties.Values) Sink
}

// Type is source or sink.
func (c *Class) Type() string {
	if c.NewSink != nil {
		return "sink"
	}
	return "source"
}

// TaskClass returns the name that a JVM worker knows the class's tasks by.
func (c *Class) TaskClass() string {
	if c.NewSink != nil {
		return strings.TrimSuffix(c.Name, "Connector") + "Task"
	}
	return c.Name + "Task"
}

// Connector is a configured source of records.
type Connector interface {
	Profile() Profile
	// Conflict names what this connector and another both use and may not
	// share, such as a slot, or returns "".
	Conflict(other Connector) string
	// Probe connects to the source, changes nothing, and reports why it cannot serve.
	Probe(ctx context.Context, config properties.Section)
	// CheckOffset refuses an offset that the connector could not resume from.
	CheckOffset(offset []byte) error
	// CheckReplacement refuses an offset that a request would store in place of another, if that would lose what the stored one protects.
	CheckReplacement(stored, offset []byte) error
	// Address names the source for a person, and Guard watches what that retains for a connector which does not run, until stop is called.
	Address() string
	Guard(ctx context.Context, m *metrics.Meter, logger *slog.Logger) (stop func())
	// Run writes all that comes after the stored offset. When ctx ends, it
	// stores how far it came and returns nil. After a source.ErrInterrupted it
	// may be run again.
	Run(ctx context.Context, task Task) error
}

// Profile is what a worker has to know of a source connector's config.
type Profile struct {
	// Server names the source partition, under which the connector's offset is stored.
	Server string
	// Release is that of Debezium whose transforms the connector expects.
	Release string
	// MaxRetries bounds the attempts after a transient failure, unless it is negative. RetryWait is the longest pause between two.
	MaxRetries int
	RetryWait  time.Duration
}

// ErrRestarting is the cause with which a run's context ends if another run is
// to follow, here or on another worker.
var ErrRestarting = errors.New("another run follows")

// Task is what a worker gives one run of a connector.
type Task struct {
	Output Output
	// Identity is the same for every run of the connector in its cluster, and for
	// no other. It is empty on a standalone worker.
	Identity string
	// CheckLease fails once another worker may have been given the connector.
	// Until then, any other run of the same Identity is a stale one.
	CheckLease func() error
	// StoreInterval is the longest that an offset should wait to be stored.
	StoreInterval time.Duration
	// Schemaless is set if values reach their topic as plain JSON, just as they are.
	Schemaless bool
	// FillsDefaults is set if they reach it as JSON that has each field's default in place of a null.
	FillsDefaults bool
	// MarksStreamed is set if a streamed change's source.snapshot is to be "false" even where nulls are kept.
	MarksStreamed bool
	// Started is to be called once the connector has found its source in order.
	Started func()
	// Alive is to be called whenever the source has answered, and while the connector idles on purpose.
	Alive  func()
	Meter  *metrics.Meter
	Logger *slog.Logger
}

// Output takes a connector's records. After an error it is of no further use.
type Output interface {
	// Resume comes first, and returns the last offset stored, or nil. The source must
	// have been claimed by then, or an earlier run could still move it past that offset.
	Resume(ctx context.Context) ([]byte, error)
	// Send borrows the message for the call, and blocks while its buffers are full.
	Send(ctx context.Context, m *Message) error
	// Store waits until all that was sent is durable, and then stores an offset.
	Store(ctx context.Context, offset []byte) error

	// Holding reports whether records are hidden from consumers until the next
	// Store, as they are when delivered exactly once.
	Holding() bool
	// Overdue reports that they cannot be held much longer.
	Overdue() bool
	// Unresumable says that no offset can tell how far the records up to the next Store
	// have come. The output then releases them by itself when they are overdue.
	Unresumable()
}

// Message is a record before transforms and converters.
type Message struct {
	Topic string
	// Partition may be record.AnyPartition.
	Partition  int32
	Key, Value Payload
	// Header is left out if it has no name. It comes before Context.
	Header struct {
		Name string
		Payload
	}
	// Context is nil, or the same headers throughout a run.
	Context []record.Header
	// Exact is the value of the header envelope.ExactHeader, or nil.
	Exact []byte
	// Time is when it was made, or zero for the moment that it is sent.
	Time time.Time
	// About says what the record is about, for errors. It may be nil.
	About fmt.Stringer
}

// Payload is a value, either as the JSON that schemas.ParseJSON reads, or as a tree.
type Payload struct {
	Schema *schemas.Schema
	JSON   []byte
	// Defaulted is set if the JSON may have a null in a field that has a default.
	Defaulted bool
	Tree      any
}

// Datum returns the value as a tree.
func (p Payload) Datum() (record.Datum, error) {
	if p.JSON == nil {
		return record.Datum{Schema: p.Schema, Value: p.Tree}, nil
	}
	value, err := schemas.ParseJSON(p.Schema, p.JSON)
	return record.Datum{Schema: p.Schema, Value: value}, err
}
