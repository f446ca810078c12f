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

// A file holds the rows of one partitionPath that are not yet known to be stored.
type file struct {
	schema fileSchema
	buffer *spool.Buffer
	// from is where those rows start in the buffer.
	from int64
}

// A row is one encoded record.
type row struct {
	offset int64
	// gaps counts the gaps in the partition's offsets up to this record.
	gaps           int64
	producedMillis int64
	checksum       uint32
	parts          [partCount][]byte

	// end is where the next row starts in the buffer. It is set when the row is read back.
	end int64
}

// rowHeadBytes is the size of a row's three numbers, its checksum and the lengths of its parts.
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

func (f *file) empty() bool { return f.from == f.buffer.Size() }

// rows yields the rows up to a position in the buffer. Each is valid until the next. A failure to read is left in err.
func (f *file) rows(to int64, err *error) iter.Seq[*row] {
	return func(yield func(*row) bool) {
		in, r := bufio.NewReader(f.buffer.Section(f.from, to)), row{end: f.from}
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

// A span describes the leading rows of a file.
type span struct {
	first, last row // without their parts
	count       int64
}

// take returns the span of the leading rows for which more returns true.
func (f *file) take(more func(*row) bool) (s span, err error) {
	for r := range f.rows(f.buffer.Size(), &err) {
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
