// Package spool keeps many growing byte buffers in one temporary file, so that each takes no more than a page of
// memory.
package spool

import (
	"errors"
	"io"
	"os"
	"sync"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

const pageBytes = 8 << 10

// Spool is the temporary file. The file is unlinked, so nothing is left of it however the process ends. The zero Spool
// is empty, and it is safe for concurrent use.
type Spool struct {
	mu    sync.Mutex
	file  *os.File // nil until a page is full
	pages int64
	free  []int64
}

// UnlinkedFile creates a temporary file that has a name, with the given prefix, only for a moment.
func UnlinkedFile(prefix string) (*os.File, error) {
	file, err := os.CreateTemp("", prefix)
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// Close closes the file, after which no Buffer can be used.
func (s *Spool) Close() {
	if s.file != nil {
		_ = s.file.Close()
	}
}

func (s *Spool) allocate() (page int64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		s.file, err = UnlinkedFile("tailrace-spool-")
	}
	if last := len(s.free) - 1; last >= 0 {
		page, s.free = s.free[last], s.free[:last]
		return page, err
	}
	s.pages++
	return s.pages - 1, err
}

func (s *Spool) release(pages []int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.free = append(s.free, pages...); pages != nil && int64(len(s.free)) == s.pages {
		s.pages, s.free = 0, nil
		_ = s.file.Truncate(0) // After a failure, the file merely keeps its size.
	}
}

// Buffer is a growing sequence of bytes in a Spool. It is not safe for concurrent use, and is unusable after a failed
// Write.
type Buffer struct {
	spool *Spool
	pages []int64
	tail  []byte
}

// NewBuffer returns an empty Buffer.
func (s *Spool) NewBuffer() *Buffer { return &Buffer{spool: s} }

// Size returns how much has been written.
func (b *Buffer) Size() int64 { return int64(len(b.pages))*pageBytes + int64(len(b.tail)) }

// Write appends bytes to the buffer.
func (b *Buffer) Write(p []byte) (written int, err error) {
	for written < len(p) {
		n := min(len(p)-written, pageBytes-len(b.tail))
		b.tail, written = append(b.tail, p[written:written+n]...), written+n
		if len(b.tail) < pageBytes {
			break
		}
		page, err := b.spool.allocate()
		if err == nil {
			_, err = b.spool.file.WriteAt(b.tail, page*pageBytes)
		}
		if err != nil {
			return written, check.Errorf("keep an open file on disk: %w", err).WithFix("make room there, or set TMPDIR")
		}
		b.pages, b.tail = append(b.pages, page), b.tail[:0]
	}
	return written, nil
}

// ReadAt implements io.ReaderAt.
func (b *Buffer) ReadAt(p []byte, at int64) (read int, err error) {
	for read < len(p) && err == nil {
		var n int
		switch i, within := at/pageBytes, at%pageBytes; {
		case at < 0:
			err = errors.New("read before the start of a buffer")
		case at >= b.Size():
			err = io.EOF
		case i == int64(len(b.pages)):
			n = copy(p[read:], b.tail[within:])
		default:
			n, err = b.spool.file.ReadAt(p[read:min(len(p), read+int(pageBytes-within))], b.pages[i]*pageBytes+within)
		}
		read, at = read+n, at+int64(n)
	}
	return read, err
}

// Section returns a reader of the bytes from one position up to another.
func (b *Buffer) Section(from, to int64) *io.SectionReader {
	return io.NewSectionReader(b, from, to-from)
}

// Release empties the buffer, and returns its pages to the spool.
func (b *Buffer) Release() {
	b.spool.release(b.pages)
	b.pages, b.tail = nil, nil
}
