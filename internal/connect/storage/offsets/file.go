package offsets

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/java"
)

// File is a Store in a standalone worker's file.
type File struct {
	path string
	lock *flock.Flock

	mu      sync.Mutex
	offsets map[string][]byte
}

// OpenFile reads the file, if it exists, and locks it against other processes until Close.
func OpenFile(path string) (*File, error) {
	f := &File{path: path, lock: flock.New(path + ".lock")}
	switch locked, err := f.lock.TryLock(); {
	case err != nil:
		return nil, check.Errorf("cannot keep offsets in %s: %w", path, err).
			WithFix("create the folder, or choose another offset.storage.file.filename")
	case !locked:
		return nil, check.Errorf("another process keeps its offsets in %s", path).
			WithFix("stop it, or choose another offset.storage.file.filename")
	}
	var err error
	if f.offsets, err = PeekFile(path); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// PeekFile returns the offsets in a file, which need not exist. It takes no lock.
func PeekFile(path string) (map[string][]byte, error) {
	found := map[string][]byte{}
	content, err := os.ReadFile(path)
	if len(content) > 0 {
		found, err = java.DeserializeByteMap(content)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, check.Errorf("%s is not a file of Connect's offsets: %w", path, err).
			WithFix("restore it, or remove it to start with a snapshot")
	}
	return found, nil
}

// Close releases the lock.
func (f *File) Close() { _ = f.lock.Unlock() }

// Load implements Store.
func (f *File) Load(context.Context) (map[string][]byte, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	found := maps.Clone(f.offsets)
	maps.DeleteFunc(found, func(_ string, offset []byte) bool { return offset == nil })
	return found, nil
}

// Save implements Store. A crash leaves the old file or the new one.
func (f *File) Save(_ context.Context, key, offset []byte) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.offsets[string(key)] = offset
	temp := f.path + ".new"
	err := os.WriteFile(temp, java.SerializeByteMap(f.offsets), 0o644)
	for _, step := range []func() error{
		func() error { return flush(temp) },
		func() error { return os.Rename(temp, f.path) },
		func() error { return flush(filepath.Dir(f.path)) },
	} {
		if err == nil {
			err = step()
		}
	}
	if err != nil {
		return fmt.Errorf("store offsets: %w", err)
	}
	return nil
}

func flush(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
