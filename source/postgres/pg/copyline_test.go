package pg

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tailrace-cdc/tailrace/envelope"
)

func TestParsingALineDoesNotAllocate(t *testing.T) {
	var line copyLine
	copied := []byte("1\ta\\nb\n")
	allocations := testing.AllocsPerRun(100, func() {
		if row, err := line.parse(copied, 2); err != nil || string(row[1].Text) != "a\nb" {
			t.Fatal(row, err)
		}
	})
	if allocations > 0 {
		t.Errorf("%v allocations a row", allocations)
	}
}

var asCopied = strings.NewReplacer(`\`, `\\`, "\b", `\b`, "\f", `\f`, "\n", `\n`, "\r", `\r`, "\t", `\t`, "\v", `\v`)

// FuzzCopyLine takes values with a zero byte between them, which no text has. Each bit of nulls makes one NULL.
func FuzzCopyLine(f *testing.F) {
	f.Add("", uint8(0))
	f.Add("1\x00\x00plain", uint8(0))
	f.Add("\\N\x00null\x00\b\f\n\r\t\v\x00\\.\x00é\\", uint8(2))
	f.Fuzz(func(t *testing.T, values string, nulls uint8) {
		fields := strings.Split(values, "\x00")
		want := make(envelope.Row, len(fields))
		for i, value := range fields {
			fields[i] = `\N`
			if nulls>>i&1 == 0 {
				fields[i], want[i] = asCopied.Replace(value), envelope.Value{State: envelope.Present, Text: []byte(value)}
			}
		}
		var parser copyLine
		line := []byte(strings.Join(fields, "\t") + "\n")
		if _, err := parser.parse(line, len(want)+1); err == nil {
			t.Errorf("%q passes for a longer row", line)
		}
		if _, err := parser.parse(line[:len(line)-1], len(want)); err == nil {
			t.Errorf("%q passes without its end", line)
		}
		got, err := parser.parse(line, len(want))
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" || err != nil {
			t.Errorf("%q: %v, %s", line, err, diff)
		}
	})
}
