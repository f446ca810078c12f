// Package converter implements Kafka Connect's converter classes, which turn a record's key, value and headers into
// bytes, and back.
package converter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/schemas"
	"github.com/tailrace-cdc/tailrace/schemas/registry"
)

// Role is the part of a record that a Converter writes.
type Role byte

// Key, Value and Header are the roles of key.converter, value.converter and header.converter.
const (
	Key Role = iota
	Value
	Header
)

func (r Role) String() string { return [...]string{"key", "value", "header"}[r] }

// Converter turns data into bytes, and back. It is not safe for concurrent use.
type Converter interface {
	// Append appends a datum's bytes to dst. It returns nil where the Java converter returns null, and otherwise a
	// slice that is not nil, even if it is empty.
	Append(ctx context.Context, dst []byte, topic string, d record.Datum) ([]byte, error)
	// Read is the inverse of Append, as far as the bytes allow. The error wraps ErrUnreadable if the bytes themselves
	// are at fault. The result may point into data.
	Read(ctx context.Context, data []byte) (record.Datum, error)
}

// ErrUnreadable marks bytes that cannot be decoded, so that a retry is of no use.
var ErrUnreadable = errors.New("cannot be read")

// unreadable returns an error that wraps ErrUnreadable.
func unreadable(format string, args ...any) check.Error {
	return check.Errorf("%w: %s", ErrUnreadable, fmt.Sprintf(format, args...))
}

// Verbatim is a Converter that may be able to write a JSON payload without parsing it. The payload must have its
// decimals in base64. If the converter replaces nulls, the payload must have no null in a field that has a default.
type Verbatim interface {
	// AppendPayload appends what Append would write for the payload's value. It returns dst and false if the value has
	// to go through Append. It allocates nothing for a schema that it has seen before.
	AppendPayload(dst []byte, s *schemas.Schema, payload []byte) (out []byte, ok bool)
}

// ErrUnavailable marks the schema registry's transient failures, which are worth a retry.
var ErrUnavailable = registry.ErrUnavailable

// Classes lists the classes that New can build. A short name that two classes share means the first of them.
var Classes = []properties.Class{
	jsonClass, avroClass, stringClass, simpleHeaderClass, byteArrayClass,
	binaryDataClass, debeziumByteArrayClass, byteBufferClass,
}

// New returns the converter that a key such as value.converter names, configured by the settings under that key. It
// adds any problems to the section's report. If one of them is an error, the result must not be used.
func New(config properties.Section, name string, role Role) Converter {
	given, _ := config.Raw(name)
	given = strings.TrimSpace(given)
	if given == "" && role == Header {
		given = simpleHeaderClass.Name
	}
	i := slices.IndexFunc(Classes, func(c properties.Class) bool { return c.HasName(given) && Serves(c, role) })
	switch {
	case given == "":
		config.Fail(name, "is required").WithFix("choose from %s", choices(role))
		return nil
	case i < 0:
		config.Fail(name, "%.200q is not supported as a %s converter, and Java classes cannot be loaded", given, role).
			WithFix("choose from %s", choices(role))
		return nil
	}

	settings := config.Under(name).Read(Classes[i].Definitions)
	switch Classes[i].Name {
	case jsonClass.Name:
		return newJSON(settings)
	case avroClass.Name:
		return newAvro(settings, role)
	case stringClass.Name:
		return newText(settings)
	case simpleHeaderClass.Name:
		return simpleHeader{readNulls(settings, replaceNullsOption)}
	case byteArrayClass.Name:
		return passthrough{fix: "choose another class for " + config.Key(name)}
	default:
		return newDelegating(settings, role)
	}
}

// Serves reports whether a class can have a role.
func Serves(c properties.Class, role Role) bool {
	if role == Header {
		return c.Name != avroClass.Name
	}
	return c.Name != simpleHeaderClass.Name
}

func choices(role Role) string {
	var names []string
	for _, c := range Classes {
		if Serves(c, role) {
			names = append(names, c.Name)
		}
	}
	return strings.Join(names, ", ")
}

// nonNil turns a nil slice into an empty one, so that an empty result is not taken for a null.
func nonNil(b []byte) []byte {
	if b == nil {
		return []byte{}
	}
	return b
}
