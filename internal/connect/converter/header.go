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
	Note: "For headers only, and their default.",
	Definitions: properties.Definitions{{
		Name: replaceNullsOption.Name, Kind: properties.Bool, Default: "false", Note: "Tailrace's own. Connect always writes a struct's defaults in place of its nulls.",
	}},
}

type simpleHeader struct{ nulls Nulls }

func (c simpleHeader) Append(_ context.Context, dst []byte, _ string, d record.Datum) ([]byte, error) {
	if d.Value == nil {
		return nil, nil
	}
	return present(schemas.HeaderFormat{KeepNulls: !c.nulls.Replaced}.Append(dst, d.Value)), nil
}

// Read does not guess a type from the text, as Connect does. What is not text stays bytes.
func (simpleHeader) Read(ctx context.Context, data []byte) (record.Datum, error) {
	if !utf8.Valid(data) {
		return passthrough{}.Read(ctx, data)
	}
	return text{}.Read(ctx, data)
}
