// Package smt holds what Connect's single message transforms have in common:
// how one is defined, and how it reads and rebuilds a key or a value.
package smt

import (
	"errors"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// Func is a configured transform. It may append to the record's headers. Before any other change to the headers or to
// a value it must copy them, because other records may share them.
type Func func(*record.Record) error

// ErrDrop is what a Func returns to drop the record. It is not a failure.
var ErrDrop = errors.New("the record is dropped")

// Class is a transform that a config can name.
type Class struct {
	// Name is the name of the Java class, without a nested class such as $Key.
	Name string
	// Sides lists the nested classes. If there are any, a config must name one of them.
	Sides       []Side
	Definitions properties.Definitions
	Note        string
	// RoutesOnly promises that the transform reads and changes only the topic.
	RoutesOnly bool
	// Diverts, which may be nil, reports whether a transform with this config may send a record to another topic, or
	// drop every record of a topic. It is not needed with RoutesOnly.
	Diverts func(Config) bool
	// ReadsExact is set if the transform reads the exact-values header. Other transforms see that header empty.
	ReadsExact bool
	HeaderList HeaderList
	// New builds the transform, and reports the config's problems. If there is an error, the Func is never called.
	New func(Config) Func
}

// Always is the Diverts of a class that does so under any config.
func Always(Config) bool { return true }

// HeaderList says whether the Java class gives a change event a new list of headers, or keeps the list that a delete
// event shares with its tombstone.
type HeaderList byte

const (
	// NewList means that the class always makes a new list.
	NewList HeaderList = iota
	// NewListIfRouted means that the class makes a new list only if it changes the topic.
	NewListIfRouted
	// SameList means that the class keeps the list, unless it removes a header.
	SameList
)

// Config holds the options and the context that a transform is built from.
type Config struct {
	properties.Values
	Side     Side
	Debezium envelope.Release
	// InSink is set in a sink connector, whose records come from a topic.
	InSink bool
	// DefaultNulls decides how nulls are treated if a transform reads NullOption and the option is unset.
	DefaultNulls func() Nulls
}

// Side is the part of a record that a transform works on.
type Side string

// The value of each Side is the name of its nested Java class.
const (
	Key    Side = "Key"
	Value  Side = "Value"
	Header Side = "Header"
)

// KeyOrValue is the Sides of a transform that has the nested classes $Key and $Value.
var KeyOrValue = []Side{Key, Value}

// Of returns a record's key or its value.
func (s Side) Of(r *record.Record) *record.Datum {
	if s == Key {
		return &r.Key
	}
	return &r.Value
}
