package envelope

import (
	"encoding/hex"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/golden"
)

func TestGoldenJSON(t *testing.T) {
	golden.JSON[Table](t, "table")
	golden.JSON[Position](t, "position")
	golden.JSON[Origin](t, "origin")
}

func TestGoldenConstants(t *testing.T) {
	golden.Value(t, "constants", map[string][]any{
		"kinds":          {Bool, Int16, Int32, Int64, Float32, Float64, Decimal, Text, Bytes, UUID, JSON, Date, Time, TimeTZ, Timestamp, TimestampTZ, Interval},
		"statuses":       {Following, Copying, Quarantined, Incoming, Dropped, Unmirrored},
		"operations":     {Read, Create, Update, Delete, Truncate},
		"snapshot marks": {Streamed, InSnapshot, FirstInSnapshot, FirstInTable, LastInTable, LastInSnapshot, Incremental},
		"headers":        {ExactHeader},
	})
}

func TestGoldenResidue(t *testing.T) {
	var r residue
	r.reset(&Change{Op: Update, Origin: Origin{
		LSN: 26439368, CommitLSN: 26439504, PriorLSN: 26439000, TxID: 741, TimeMicros: 1767225600000000, Snapshot: Incremental,
	}}, false)
	r.add(oldRow, 1, &Value{State: Null})
	r.add(newRow, 1, &Value{State: Absent})
	r.add(newRow, 2, &Value{State: Present})
	r.add(newRow, 70, &Value{State: Present, Text: []byte("infinity")})
	golden.Check(t, "residue.txt", hex.Dump(r.buf))
}
