package control

import (
	"encoding/hex"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/golden"
)

func TestGoldenJSON(t *testing.T) {
	golden.JSON[Entry](t, "entry")
}

func TestGoldenConstants(t *testing.T) {
	golden.Value(t, "constants", map[string][]any{
		"format":  {format},
		"headers": {Header},
	})
}

func TestGoldenStamp(t *testing.T) {
	stamp := Stamp{Epoch: 7, Seq: 1 << 40, Table: 300, Residue: []byte("residue")}
	golden.Check(t, "stamp.txt", hex.Dump(stamp.Append(nil)))
}
