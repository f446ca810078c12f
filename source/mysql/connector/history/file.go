package history

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// File is a Store with a record on each line.
type File string

// Read implements Store. It skips a last line that a crash has left incomplete.
func (f File) Read(_ context.Context, each func([]byte) error) error {
	text, err := f.whole()
	for line := range bytes.Lines(bytes.TrimPrefix(text, []byte("\ufeff"))) {
		if line = bytes.TrimSpace(line); len(line) > 0 && err == nil {
			err = each(line)
		}
	}
	return err
}

// whole returns the file's content without an incomplete last line. A missing file is empty.
func (f File) whole() ([]byte, error) {
	text, err := os.ReadFile(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if end := bytes.LastIndexByte(text, '\n') + 1; !json.Valid(text[end:]) {
		return text[:end], err
	}
	return text, err
}

// Append implements Store. It overwrites a last line that a crash has left incomplete.
func (f File) Append(_ context.Context, records [][]byte) error {
	kept, err := f.whole()
	if err == nil {
		err = os.MkdirAll(filepath.Dir(string(f)), 0o750)
	}
	if err != nil {
		return err
	}
	file, err := os.OpenFile(string(f), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	text := append(bytes.Join(records, []byte("\n")), '\n')
	if len(kept) > 0 && kept[len(kept)-1] != '\n' {
		text = append([]byte("\n"), text...)
	}
	if err = file.Truncate(int64(len(kept))); err == nil {
		_, err = file.WriteAt(text, int64(len(kept)))
	}
	return errors.Join(err, file.Sync(), file.Close())
}

// Close implements Store.
func (File) Close() {}
