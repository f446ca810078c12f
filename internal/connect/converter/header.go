package converter

import (
	"context"
	"unicode/utf8"

	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/schemas"
)

var simpleHeaderClass = properties.Class{
	Name: "org.apache.kafka.connect.storage.SimpleHeaderConverter",
	Note: "This converter is only for headers, and is the default header converter.",
	Definitions: properties.Definitions{{
		Name: replaceNullsOption.Name, Kind: properties.Bool, Default: "false",
		Note: "Tailrace only. Connect always writes a struct's defaults in place of its nulls.",
	}},
}

// simpleHeader is Connect's SimpleHeaderConverter, which writes a header's value as text.
type simpleHeader struct{ nulls Nulls }

func (c simpleHeader) Append(_ context.Context, dst []byte, _ string, d record.Datum) ([]byte, error) {
	if d.Value == nil {
		return nil, nil
	}
	return nonNil(schemas.HeaderFormat{KeepNulls: !c.nulls.Replaced}.Append(dst, d.Value)), nil
}

// Read returns a header as a string, or as bytes if it is not UTF-8. Unlike Connect, it does not guess a type from the
// text.
func (simpleHeader) Read(ctx context.Context, data []byte) (record.Datum, error) {
	if !utf8.Valid(data) {
		return passthrough{}.Read(ctx, data)
	}
	return text{}.Read(ctx, data)
}
