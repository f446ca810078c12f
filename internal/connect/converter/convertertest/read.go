package convertertest

import (
	"context"

	"github.com/tailrace-cdc/tailrace/internal/connect/converter"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// Read reads what the JSON converter writes with schemas.enable=true.
func Read(text string) (record.Datum, error) {
	return converter.NewDetector(properties.Section{}).Read(context.Background(), []byte(text))
}
