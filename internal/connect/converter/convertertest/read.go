package convertertest

import (
	"context"

	"github.com/tailrace-cdc/tailrace/internal/connect/converter"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/property"
)

// Read reads what the JSON converter writes with schemas.enable=true.
func Read(text string) (record.Datum, error) {
	return converter.NewDetector(property.Section{}).Read(context.Background(), []byte(text))
}
