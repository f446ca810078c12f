package verify

import (
	"bufio"
	"encoding/gob"
	"errors"
	"io"
	"os"

	tempfile "github.com/tailrace-cdc/tailrace/internal/spool"
)

// A spool keeps rows in an unlinked temporary file, and returns them by bucket.
type spool struct {
	file    *os.File
	buffer  *bufio.Writer
	encoder *gob.Encoder
	decoder *gob.Decoder
	next    *row // nil at the end
}

func newSpool() (*spool, error) {
	file, err := tempfile.UnlinkedFile("tailrace-verify-")
	if err != nil {
		return nil, err
	}
	s := &spool{file: file, buffer: bufio.NewWriter(file)}
	s.encoder = gob.NewEncoder(s.buffer)
	return s, nil
}

func (s *spool) close() { _ = s.file.Close() }

func (s *spool) write(r row) error { return s.encoder.Encode(r) }

func (s *spool) rewind() error {
	if err := s.buffer.Flush(); err != nil {
		return err
	}
	if _, err := s.file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	s.decoder = gob.NewDecoder(s.file)
	return s.advance()
}

func (s *spool) advance() error {
	s.next = new(row)
	if err := s.decoder.Decode(s.next); !errors.Is(err, io.EOF) {
		return err
	}
	s.next = nil
	return nil
}

// each calls do for all the rows, in the order in which they were written.
func (s *spool) each(do func(row) error) error {
	err := s.rewind()
	for ; err == nil && s.next != nil; err = s.advance() {
		if err := do(*s.next); err != nil {
			return err
		}
	}
	return err
}

// take returns the rows of a bucket. It calls skipped for each row of an earlier bucket.
func (s *spool) take(bucket string, skipped func(row)) (rows []row, err error) {
	for ; err == nil && s.next != nil && s.next.Bucket <= bucket; err = s.advance() {
		if s.next.Bucket == bucket {
			rows = append(rows, *s.next)
		} else {
			skipped(*s.next)
		}
	}
	return rows, err
}
