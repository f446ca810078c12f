package pg

import (
	"encoding/binary"
	"slices"
)

// wire reads a message's fields. Past the end it yields zeros and sets short,
// so callers check once.
type wire struct {
	rest  []byte
	short bool
}

var zeros [8]byte

func (w *wire) take(n int) []byte {
	if n < 0 || n > len(w.rest) {
		w.rest, w.short = nil, true
		return nil
	}
	field := w.rest[:n:n]
	w.rest = w.rest[n:]
	return field
}

func (w *wire) fixed(n int) []byte {
	if field := w.take(n); field != nil {
		return field
	}
	return zeros[:n]
}

func (w *wire) byte() byte     { return w.fixed(1)[0] }
func (w *wire) uint16() uint16 { return binary.BigEndian.Uint16(w.fixed(2)) }
func (w *wire) uint32() uint32 { return binary.BigEndian.Uint32(w.fixed(4)) }
func (w *wire) uint64() uint64 { return binary.BigEndian.Uint64(w.fixed(8)) }

func (w *wire) string() []byte {
	text := w.take(slices.Index(w.rest, 0))
	w.take(1)
	return text
}
