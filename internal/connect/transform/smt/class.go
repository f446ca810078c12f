// Package smt holds what Connect's single message transforms have in common:
// how one is defined, and how it reads and rebuilds a key or a value.
package smt

import (
	"errors"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// Func is a configured transform. It may append to the record's headers, but
// copies them, and every value, before any other change.
type Func func(*record.Record) error

// ErrDrop is what a Func returns to drop the record. It is no failure.
var ErrDrop = errors.New("the record is dropped")

// Class is a transform that a config can name.
type Class struct {
	// Name is the Java class's, without a Side.
	Name string
	// Sides are the nested classes, of which a config must name one if there are any.
	Sides       []Side
	Definitions properties.Definitions
	Note        string
	// RoutesOnly promises that the transform reads and changes only the topic.
	RoutesOnly bool
	// ReadsExact is set if the transform needs the header of exact values, which is empty for any other.
	ReadsExact bool
	HeaderList HeaderList
	// New reports the config's problems. If there are any, its result is never called.
	New func(Config) Func
}

// HeaderList says which list of headers the Java class leaves a change event with.
type HeaderList byte

// The possibilities.
const (
	NewList         HeaderList = iota
	NewListIfRouted            // only if it changes the topic
	SameList                   // unless it removes a header
)

// Config is what a transform is made from.
type Config struct {
	properties.Values
	Side     Side
	Debezium envelope.Release
	// InSink is set if records come from a topic.
	InSink bool
	// DefaultNulls is called for a transform that needs NullOption, if its config leaves that unset.
	DefaultNulls func() Nulls
}

// Side is the part of a record that a transform works on.
type Side string

// The sides, spelt as the nested classes are.
const (
	Key    Side = "Key"
	Value  Side = "Value"
	Header Side = "Header"
)

// KeyOrValue are the Sides of most transforms that have any.
var KeyOrValue = []Side{Key, Value}

// Of returns a record's key or its value.
func (s Side) Of(r *record.Record) *record.Datum {
	if s == Key {
		return &r.Key
	}
	return &r.Value
}
