package verify

import (
	"bufio"
	"encoding/gob"
	"errors"
	"fmt"
	"io"

	"github.com/tailrace-cdc/tailrace/envelope"
	tempfile "github.com/tailrace-cdc/tailrace/internal/spool"
)

// A RowFile keeps rows in a temporary file. The zero RowFile is empty.
type RowFile struct {
	file    *tempfile.Spool
	buffer  *tempfile.Buffer
	encoder *gob.Encoder
	rows    int
}

// Add appends a copy of a row.
func (f *RowFile) Add(row envelope.Row) error {
	if f.file == nil {
		f.file = new(tempfile.Spool)
		f.buffer = f.file.NewBuffer()
		f.encoder = gob.NewEncoder(f.buffer)
	}
	f.rows++
	return f.encoder.Encode(row)
}

// Each calls do for every row, in the order in which they were added.
func (f *RowFile) Each(do func(envelope.Row) error) error {
	if f.file == nil {
		return nil
	}
	decoder := gob.NewDecoder(bufio.NewReader(f.buffer.Section(0, f.buffer.Size())))
	for {
		var row envelope.Row
		if err := decoder.Decode(&row); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("read a temporary file: %w", err)
		}
		for i := range row {
			if row[i].State == envelope.Present && row[i].Text == nil { // Gob reads an empty text as nil.
				row[i].Text = []byte{}
			}
		}
		if err := do(row); err != nil {
			return err
		}
	}
}

// Clear deletes the rows, and the file.
func (f *RowFile) Clear() {
	if f.file != nil {
		f.file.Close()
	}
	*f = RowFile{}
}
