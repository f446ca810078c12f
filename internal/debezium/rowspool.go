package debezium

import (
	"bufio"
	"encoding/binary"
	"io"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/spool"
)

// maxSpooledBytes bounds the disk space that a RowSpool takes. A larger table is sent as it is read.
const maxSpooledBytes = 256 << 20

// RowSpool holds back the rows of a table without a key until all have been read. If the snapshot yields to DDL, the
// table is read again, and a consumer could not tell a repeated row from an equal one.
type RowSpool struct {
	send func(envelope.Row) error
	file spool.Spool
	// buffer is nil if rows are sent at once.
	buffer *spool.Buffer

	rows, width int
	encoded     []byte
}

// NewRowSpool returns a spool that passes rows to send. It holds nothing back unless the table is keyless.
func NewRowSpool(keyless bool, send func(envelope.Row) error) *RowSpool {
	s := &RowSpool{send: send}
	if keyless {
		s.buffer = s.file.NewBuffer()
	}
	return s
}

// Close discards the rows that are still held back.
func (s *RowSpool) Close() { s.file.Close() }

// Holding reports whether rows are held back, and none has been sent.
func (s *RowSpool) Holding() bool { return s.buffer != nil }

// Add sends a row, or holds it back. A held value is written as its length plus one and its text, or as 0 for NULL.
func (s *RowSpool) Add(row envelope.Row) error {
	if s.buffer == nil {
		return s.send(row)
	}
	s.rows, s.width, s.encoded = s.rows+1, len(row), s.encoded[:0]
	for _, value := range row {
		if value.State == envelope.Null {
			s.encoded = append(s.encoded, 0)
		} else {
			s.encoded = append(binary.AppendUvarint(s.encoded, uint64(len(value.Text))+1), value.Text...)
		}
	}
	if _, err := s.buffer.Write(s.encoded); err != nil || s.buffer.Size() < maxSpooledBytes {
		return err
	}
	return s.Flush()
}

// Flush sends the rows that were held back. Each row stays valid while the next is sent.
func (s *RowSpool) Flush() error {
	if s.buffer == nil {
		return nil
	}
	r := bufio.NewReader(s.buffer.Section(0, s.buffer.Size()))
	s.buffer = nil
	rows := [2]envelope.Row{make(envelope.Row, s.width), make(envelope.Row, s.width)}
	for n := range s.rows {
		row := rows[n%2]
		for i := range row {
			if err := readValue(r, &row[i]); err != nil {
				return err
			}
		}
		if err := s.send(row); err != nil {
			return err
		}
	}
	return nil
}

func readValue(r *bufio.Reader, into *envelope.Value) error {
	size, err := binary.ReadUvarint(r)
	if err != nil || size == 0 {
		*into = envelope.Value{State: envelope.Null, Text: into.Text[:0]}
		return err
	}
	*into = envelope.Value{State: envelope.Present, Text: slices.Grow(into.Text[:0], int(size-1))[:size-1]}
	_, err = io.ReadFull(r, into.Text)
	return err
}
