package envelope

import (
	"encoding/binary"
	"errors"
	"slices"
)

const residueVersion = 1

// side tells a change's two rows apart.
type side uint64

const (
	oldRow side = iota
	newRow
)

// A residue holds what Debezium's format loses or alters, so that a Decoder can restore a change exactly. Its layout is
// the same for every database.
//
// It starts with three bytes: the version, the op and the snapshot mark. Uvarints follow: the Origin's LSN, CommitLSN,
// PriorLSN, TxID and TimeMicros, and then a pair for each value that the JSON does not restore. The first of a pair is
// column×2+side. The second is absentCode or nullCode, or else emptyCode plus the length of the value's text, which
// then follows.
type residue struct {
	buf []byte // nil if no residue is wanted
}

func (r *residue) reset(c *Change, unwanted bool) {
	if unwanted {
		return
	}
	o := &c.Origin
	r.buf = append(r.buf[:0], residueVersion, byte(c.Op), byte(o.Snapshot))
	for _, n := range [...]uint64{o.LSN, o.CommitLSN, o.PriorLSN, o.TxID, uint64(o.TimeMicros)} {
		r.buf = binary.AppendUvarint(r.buf, n)
	}
}

// The codes for a value that has no text.
const (
	absentCode = iota
	nullCode
	emptyCode
)

func (r *residue) add(side side, column int, v *Value) {
	if r.buf == nil {
		return
	}
	r.buf = binary.AppendUvarint(r.buf, uint64(column)<<1|uint64(side))
	switch v.State {
	case Absent:
		r.buf = append(r.buf, absentCode)
	case Null:
		r.buf = append(r.buf, nullCode)
	case Present:
		r.buf = append(binary.AppendUvarint(r.buf, emptyCode+uint64(len(v.Text))), v.Text...)
	}
}

var errResidue = errors.New("the record's header is damaged, or from a newer Tailrace")

// readResidue sets the op and origin of c, and calls found for each value.
func readResidue(buf []byte, c *Change, found func(side, int, Value)) error {
	if len(buf) < 3 || buf[0] != residueVersion || !slices.Contains([]Op{Read, Create, Update, Delete}, Op(buf[1])) {
		return errResidue
	}
	c.Op, c.Origin.Snapshot, buf = Op(buf[1]), SnapshotMark(buf[2]), buf[3:]
	damaged := false
	next := func() uint64 {
		n, size := binary.Uvarint(buf)
		damaged = damaged || size <= 0
		buf = buf[max(size, 0):]
		return n
	}
	o := &c.Origin
	o.LSN, o.CommitLSN, o.PriorLSN, o.TxID, o.TimeMicros = next(), next(), next(), next(), int64(next())
	for len(buf) > 0 && !damaged {
		place, size := next(), next()
		if damaged || place>>1 >= uint64(len(c.Table.Columns)) || size > uint64(len(buf))+emptyCode {
			return errResidue
		}
		value := Value{State: Absent}
		if size == nullCode {
			value.State = Null
		} else if size >= emptyCode {
			value, buf = Value{State: Present, Text: buf[:size-emptyCode]}, buf[size-emptyCode:]
		}
		found(side(place&1), int(place>>1), value)
	}
	if damaged {
		return errResidue
	}
	return nil
}
