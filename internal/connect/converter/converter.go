// Package converter stands in for Kafka Connect's converter classes, which turn
// a record's key, value and headers into bytes, and back.
package converter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/schemas"
	"github.com/tailrace-cdc/tailrace/schemas/registry"
)

// Role is the part of a record that a Converter writes.
type Role byte

// The roles.
const (
	Key Role = iota
	Value
	Header
)

func (r Role) String() string { return [...]string{"key", "value", "header"}[r] }

// Converter turns data into bytes. It is not safe for concurrent use.
type Converter interface {
	// Append returns nil for a null that the real converter turns into a null,
	// and otherwise a slice that is not nil, even if it is empty.
	Append(ctx context.Context, dst []byte, topic string, d record.Datum) ([]byte, error)
	// Read is the inverse, as far as the bytes tell. Its error is ErrUnreadable
	// if they are the cause. The result may borrow them.
	Read(ctx context.Context, data []byte) (record.Datum, error)
}

// ErrUnreadable marks bytes that no later attempt will read either.
var ErrUnreadable = errors.New("cannot be read")

func unreadable(format string, args ...any) (record.Datum, error) {
	return record.Datum{}, fmt.Errorf("%w: %s", ErrUnreadable, fmt.Sprintf(format, args...))
}

// Verbatim is a Converter that may be able to take a JSON payload without
// parsing it. The payload has its decimals in base64. If the converter
// replaces nulls, the payload must have none in a field that has a default.
type Verbatim interface {
	// AppendPayload returns dst and false if the payload has to go through Append.
	// It allocates nothing for a schema that it has seen.
	AppendPayload(dst []byte, s *schemas.Schema, payload []byte) (out []byte, ok bool)
}

// ErrUnavailable wraps the failures that may pass, and are worth another attempt.
var ErrUnavailable = registry.ErrUnavailable

// Classes are the classes that New knows. Where two share a short name, it means the first.
var Classes = []properties.Class{
	jsonClass, avroClass, stringClass, simpleHeaderClass, byteArrayClass,
	binaryDataClass, debeziumByteArrayClass, byteBufferClass,
}

// New returns the converter whose class is the value of a key, such as
// value.converter, and whose settings are under that key. Its problems go to
// the section's report, and if there is an error, the result must not be used.
func New(config properties.Section, name string, role Role) Converter {
	given, _ := config.Raw(name)
	given = strings.TrimSpace(given)
	if given == "" && role == Header {
		given = simpleHeaderClass.Name
	}
	i := slices.IndexFunc(Classes, func(c properties.Class) bool { return c.AnswersTo(given) && Serves(c, role) })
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
		return passthrough{remedy: "choose another class for " + config.Key(name)}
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

// present keeps an empty result apart from a null.
func present(b []byte) []byte {
	if b == nil {
		return []byte{}
	}
	return b
}
