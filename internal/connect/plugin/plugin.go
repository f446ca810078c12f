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
	// Version is the release of the Java connector that the class replaces.
	Version string
	// New reads a source's config, and does no I/O besides reading the files that the config names. If the values'
	// report then has errors, the connector must not be run.
	New func(properties.Values) Connector
	// NewSink is New for a sink. A class has one of the two, unless the worker runs it as a task of its own kind.
	NewSink func(properties.Values) Sink
}

// Type returns "source" or "sink".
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
	// Profile returns what the worker has to know of the config.
	Profile() Profile
	// Conflict names a resource, such as a slot, that this connector and another both use and cannot share. It returns
	// "" if there is none.
	Conflict(other Connector) string
	// Probe connects to the source, changes nothing, and reports any problem as an error of the config.
	Probe(ctx context.Context, config properties.Section)
	// CheckOffset rejects an offset that the connector could not resume from.
	CheckOffset(offset []byte) error
	// CheckReplacement rejects an offset that a request would store in place of the stored one, if only the stored one
	// keeps a column excluded or masked. A nil offset is a reset.
	CheckReplacement(stored, offset []byte) error
	// Address names the source for a person.
	Address() string
	// Guard monitors the log that the source retains for a connector that is not running, until stop is called.
	Guard(ctx context.Context, m *metrics.Meter, logger *slog.Logger) (stop func())
	// Run sends all that comes after the stored offset. When ctx ends, it stores how far it came and returns nil. After
	// a source.ErrInterrupted, it may be called again.
	Run(ctx context.Context, task Task) error
}

// Profile is what a worker has to know of a source connector's config.
type Profile struct {
	// Server names the source partition, under which the connector's offset is stored.
	Server string
	// Release is the Debezium release whose transforms the connector expects.
	Release string
	// MaxRetries bounds the attempts after a transient failure, unless it is negative.
	MaxRetries int
	// RetryWait is the longest pause between two attempts.
	RetryWait time.Duration
}

// ErrRestarting is the cause with which a run's context ends if another run is
// to follow, here or on another worker.
var ErrRestarting = errors.New("another run follows")

// Task is what a worker gives one run of a connector.
type Task struct {
	Output Output
	// Identity is the same for every run of the connector in its cluster, and differs between connectors. It is empty
	// on a standalone worker.
	Identity string
	// CheckLease fails once another worker may have been given the connector.
	// Until then, any other run of the same Identity is a stale one.
	CheckLease func() error
	// StoreInterval is the longest that an offset should wait to be stored.
	StoreInterval time.Duration
	// Schemaless is set if values reach their topic unchanged, as JSON without a schema.
	Schemaless bool
	// FillsDefaults is set if values reach their topic as JSON that has each field's default in place of a null.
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

// Output takes a connector's records and offsets. After an error, it must not be used again.
type Output interface {
	// Resume is called first, and returns the last stored offset, or nil. The connector must have claimed its source by
	// then, or an earlier run could still move the source past that offset.
	Resume(ctx context.Context) ([]byte, error)
	// Send queues a record. It borrows the message for the call, and blocks while the output's buffers are full.
	Send(ctx context.Context, m *Message) error
	// Store waits until all that was sent is durable, and then stores an offset.
	Store(ctx context.Context, offset []byte) error

	// Holding reports whether records are hidden from consumers until the next
	// Store, as they are when delivered exactly once.
	Holding() bool
	// Overdue reports whether the records that are held back cannot be held much longer.
	Overdue() bool
	// Unresumable declares that no offset can tell how far the records up to the next Store have come. The output then
	// releases those records by itself when they are overdue.
	Unresumable()
}

// Message is a record before transforms and converters.
type Message struct {
	Topic string
	// Partition may be record.AnyPartition.
	Partition  int32
	Key, Value Payload
	// Header is the record's own header, and comes before Context. It is left out if it has no name.
	Header struct {
		Name string
		Payload
	}
	// Context has the headers that describe the run. It is nil, or the same throughout a run.
	Context []record.Header
	// Exact is the value of the header envelope.ExactHeader, or nil.
	Exact []byte
	// Time is when the record was made. Zero stands for the moment that it is sent.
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
