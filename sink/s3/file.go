package s3

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"iter"
	"slices"

	"github.com/tailrace-cdc/tailrace/internal/spool"
)

// A file is the rows of one lane that are not known to be stored.
type file struct {
	shape shape
	tape  *spool.Buffer
	// from is where those rows start on the tape.
	from int64
}

// A row is one record, encoded.
type row struct {
	offset int64
	// gaps counts the times that the partition's offsets had skipped some.
	gaps           int64
	producedMillis int64
	checksum       uint32
	parts          [partCount][]byte

	// end is where the next one starts on the tape, once it has been read back.
	end int64
}

// rowHeadBytes are the three numbers, the checksum and the parts' lengths.
const rowHeadBytes = 3*8 + 4 + partCount*4

var order = binary.LittleEndian

func (r *row) appendTo(dst []byte) []byte {
	for _, n := range [...]int64{r.offset, r.gaps, r.producedMillis} {
		dst = order.AppendUint64(dst, uint64(n))
	}
	dst = order.AppendUint32(dst, r.checksum)
	for _, part := range r.parts {
		dst = order.AppendUint32(dst, uint32(len(part)))
	}
	for _, part := range r.parts {
		dst = append(dst, part...)
	}
	return dst
}

func (f *file) empty() bool { return f.from == f.tape.Size() }

// rows yields those up to a place on the tape, each valid until the next. A failure to read is left in err.
func (f *file) rows(to int64, err *error) iter.Seq[*row] {
	return func(yield func(*row) bool) {
		in, r := bufio.NewReader(f.tape.Section(f.from, to)), row{end: f.from}
		read := func(into []byte) bool {
			_, failure := io.ReadFull(in, into)
			*err, r.end = errors.Join(*err, failure), r.end+int64(len(into))
			return failure == nil
		}
		for head := make([]byte, rowHeadBytes); r.end < to && read(head); {
			r.offset, r.gaps, r.producedMillis = int64(order.Uint64(head)), int64(order.Uint64(head[8:])), int64(order.Uint64(head[16:]))
			r.checksum = order.Uint32(head[24:])
			for i := range r.parts {
				size := int(order.Uint32(head[28+4*i:]))
				if r.parts[i] = slices.Grow(r.parts[i][:0], size)[:size]; !read(r.parts[i]) {
					return
				}
			}
			if !yield(&r) {
				return
			}
		}
	}
}

// A span is the first rows of a file.
type span struct {
	first, last row // without their parts
	count       int64
}

// take returns the first rows, for as long as more says so.
func (f *file) take(more func(*row) bool) (s span, err error) {
	for r := range f.rows(f.tape.Size(), &err) {
		if !more(r) {
			break
		}
		s.last, s.count = *r, s.count+1
		s.last.parts = [partCount][]byte{}
		if s.count == 1 {
			s.first = s.last
		}
	}
	return s, err
}
