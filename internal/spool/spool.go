// Package spool keeps many growing streams of bytes in one temporary file, so
// that each takes no more than a page of memory.
package spool

import (
	"errors"
	"io"
	"os"
	"sync"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

const pageBytes = 8 << 10

// Spool is the file. It has no name, so nothing is left of it however the process
// ends. The zero Spool is empty, and it is safe for concurrent use.
type Spool struct {
	mu    sync.Mutex
	file  *os.File // nil until a page is full
	pages int64
	free  []int64
}

// Close ends every Tape.
func (s *Spool) Close() {
	if s.file != nil {
		_ = s.file.Close()
	}
}

func (s *Spool) allocate() (page int64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "tailrace-spool-"); err == nil {
			err = os.Remove(s.file.Name())
		}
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
		_ = s.file.Truncate(0) // or else it only stays as large as it is
	}
}

// Buffer is one stream. It has one user at a time, and is of no use after a failed Write.
type Buffer struct {
	spool *Spool
	pages []int64
	tail  []byte
}

// NewBuffer returns an empty one.
func (s *Spool) NewBuffer() *Buffer { return &Buffer{spool: s} }

// Size returns how much has been written.
func (t *Buffer) Size() int64 { return int64(len(t.pages))*pageBytes + int64(len(t.tail)) }

// Write appends.
func (t *Buffer) Write(p []byte) (written int, err error) {
	for written < len(p) {
		n := min(len(p)-written, pageBytes-len(t.tail))
		t.tail, written = append(t.tail, p[written:written+n]...), written+n
		if len(t.tail) < pageBytes {
			break
		}
		page, err := t.spool.allocate()
		if err == nil {
			_, err = t.spool.file.WriteAt(t.tail, page*pageBytes)
		}
		if err != nil {
			return written, check.Errorf("keep an open file on disk: %w", err).WithFix("make room there, or set TMPDIR")
		}
		t.pages, t.tail = append(t.pages, page), t.tail[:0]
	}
	return written, nil
}

// ReadAt implements io.ReaderAt.
func (t *Buffer) ReadAt(p []byte, at int64) (read int, err error) {
	for read < len(p) && err == nil {
		var n int
		switch i, within := at/pageBytes, at%pageBytes; {
		case at < 0:
			err = errors.New("read before the start of a tape")
		case at >= t.Size():
			err = io.EOF
		case i == int64(len(t.pages)):
			n = copy(p[read:], t.tail[within:])
		default:
			n, err = t.spool.file.ReadAt(p[read:min(len(p), read+int(pageBytes-within))], t.pages[i]*pageBytes+within)
		}
		read, at = read+n, at+int64(n)
	}
	return read, err
}

// Section returns a reader of the bytes from one position up to another.
func (t *Buffer) Section(from, to int64) *io.SectionReader {
	return io.NewSectionReader(t, from, to-from)
}

// Release empties the tape.
func (t *Buffer) Release() {
	t.spool.release(t.pages)
	t.pages, t.tail = nil, nil
}
