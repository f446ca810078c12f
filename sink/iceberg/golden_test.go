package iceberg

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/golden"
)

func TestGoldenJSON(t *testing.T) {
	golden.JSON[State](t, "state")
	golden.JSON[draft](t, "draft")
}

func TestGoldenConstants(t *testing.T) {
	golden.Value(t, "constants", map[string][]any{
		"format":              {format},
		"meta log":            {LogTable},
		"properties":          {formatMark, mirrorMark, cutMark, sourceMark, tokenMark, slotMark, writerMark},
		"properties of files": {intentMark, stateMark, draftMark},
		"other properties":    {definitionMark, redactionsMark},
	})
}
