package control

import (
	"encoding/binary"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Header is the name of the record header that holds a Stamp.
const Header = "__tailrace"

// Stamp marks the one record of each change that a mirror reads.
type Stamp struct {
	Epoch int64
	Seq   uint64
	// Table is the offset of the entry that holds the change's version of its table.
	Table int64
	// Residue is the Residue of the change's envelope.Record.
	Residue []byte
}

// Append appends the header's value.
func (s Stamp) Append(dst []byte) []byte {
	dst = append(dst, format)
	for _, n := range [...]uint64{uint64(s.Epoch), s.Seq, uint64(s.Table)} {
		dst = binary.AppendUvarint(dst, n)
	}
	return append(dst, s.Residue...)
}

// StampOf returns a record's stamp, if it has one. The stamp points into the record's header.
func StampOf(record *kgo.Record) (Stamp, bool) {
	for _, header := range record.Headers {
		if header.Key != Header || len(header.Value) == 0 || header.Value[0] != format {
			continue
		}
		rest := header.Value[1:]
		var fields [3]uint64
		for i := range fields {
			n, size := binary.Uvarint(rest)
			if size <= 0 {
				return Stamp{}, false
			}
			fields[i], rest = n, rest[size:]
		}
		return Stamp{Epoch: int64(fields[0]), Seq: fields[1], Table: int64(fields[2]), Residue: rest}, true
	}
	return Stamp{}, false
}
