package binlog

import "encoding/binary"

// fieldReader reads an event's body. Past the end it returns zeros and sets short, so callers check only once.
type fieldReader struct {
	rest  []byte
	short bool
}

func (f *fieldReader) take(size int) []byte {
	if size < 0 || size > len(f.rest) {
		f.short, size = true, len(f.rest)
	}
	taken := f.rest[:size]
	f.rest = f.rest[size:]
	return taken
}

func (f *fieldReader) number(size int) uint64 {
	var padded [8]byte
	copy(padded[:], f.take(size))
	return binary.LittleEndian.Uint64(padded[:])
}

// length reads one of the protocol's packed integers.
func (f *fieldReader) length() int {
	switch first := f.number(1); first {
	case 0xFC:
		return int(f.number(2))
	case 0xFD:
		return int(f.number(3))
	case 0xFE:
		return int(f.number(8))
	default:
		return int(first)
	}
}

func (f *fieldReader) name() string {
	name := string(f.take(int(f.number(1))))
	f.take(1)
	return name
}

// tableID reads a table's id, and the event's flags after it.
func (f *fieldReader) tableID() (id, flags uint64) { return f.number(6), f.number(2) }
