package ddl

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/golden"
)

func TestGoldenJSON(t *testing.T) {
	golden.JSON[Table](t, "table")
	golden.JSON[Name](t, "table_name")
}

func TestGoldenConstants(t *testing.T) {
	golden.Value(t, "constants", map[string][]any{
		"forms of a default": {String, Number, HexDigits, BitDigits, Now, Expression},
	})
}
