package debezium

import (
	"bufio"
	"encoding/binary"
	"io"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/spool"
)

// mostSpooledBytes bounds the disk that a RowSpool takes. A larger table is sent as it is read.
const mostSpooledBytes = 256 << 20

// A RowSpool holds back the rows of a table without a key until all have been read. If the snapshot gives
// way to DDL, the table is read again, and a consumer could not tell a repeated row from an equal one.
type RowSpool struct {
	send func(envelope.Row) error
	file spool.Spool
	tape *spool.Buffer // nil once rows are sent at once

	rows, width int
	encoded     []byte
}

// NewRowSpool returns one that holds nothing back unless the table is keyless.
func NewRowSpool(keyless bool, send func(envelope.Row) error) *RowSpool {
	s := &RowSpool{send: send}
	if keyless {
		s.tape = s.file.NewBuffer()
	}
	return s
}

// Close discards the rows that are still held back.
func (s *RowSpool) Close() { s.file.Close() }

// Holding reports whether rows are held back, and none has been sent.
func (s *RowSpool) Holding() bool { return s.tape != nil }

// Add writes each value as its length plus one, or 0 for NULL, and its text.
func (s *RowSpool) Add(row envelope.Row) error {
	if s.tape == nil {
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
	if _, err := s.tape.Write(s.encoded); err != nil || s.tape.Size() < mostSpooledBytes {
		return err
	}
	return s.Flush()
}

// Flush sends the rows that were held back. Each stays valid while the next is sent.
func (s *RowSpool) Flush() error {
	if s.tape == nil {
		return nil
	}
	r := bufio.NewReader(s.tape.Section(0, s.tape.Size()))
	s.tape = nil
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
