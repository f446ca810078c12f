package offsets

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/golden"
)

func TestGoldenKey(t *testing.T) {
	golden.Check(t, "offset_key.txt", string(Key("shop", Partition("prefix")))+"\n")
}
