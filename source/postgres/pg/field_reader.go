package pg

import (
	"encoding/binary"
	"slices"
)

// fieldReader reads a message's fields. Past the end it returns zeros and sets malformed, so callers check only once.
type fieldReader struct {
	rest      []byte
	malformed bool
}

var zeros [8]byte

func (w *fieldReader) take(n int) []byte {
	if n < 0 || n > len(w.rest) {
		w.rest, w.malformed = nil, true
		return nil
	}
	field := w.rest[:n:n]
	w.rest = w.rest[n:]
	return field
}

func (w *fieldReader) fixed(n int) []byte {
	if field := w.take(n); field != nil {
		return field
	}
	return zeros[:n]
}

func (w *fieldReader) byte() byte     { return w.fixed(1)[0] }
func (w *fieldReader) uint16() uint16 { return binary.BigEndian.Uint16(w.fixed(2)) }
func (w *fieldReader) uint32() uint32 { return binary.BigEndian.Uint32(w.fixed(4)) }
func (w *fieldReader) uint64() uint64 { return binary.BigEndian.Uint64(w.fixed(8)) }

func (w *fieldReader) string() []byte {
	text := w.take(slices.Index(w.rest, 0))
	w.take(1)
	return text
}
