package objectstore

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

// mayEnter and mayWrite are the modes X_OK and W_OK of access(2).
const mayEnter, mayWrite = 1, 2

// Check notes whether a location can be reached and written, and writes nothing there.
func Check(ctx context.Context, n check.Notes, at Location) error {
	if at.Bucket == "" {
		err := writableFolder(at.Path)
		if err == nil {
			n.OK("the permissions allow writing in %s; a write was not checked", at.Path)
		}
		return err
	}
	_, err := Connect(ctx, at)
	if err == nil {
		n.OK("%s can be listed; writing, deleting and If-None-Match were not checked, and are tried at each start", at)
	}
	return err
}

// CheckFile notes whether the permissions of a file, which need not exist, and of its folder allow writing.
func CheckFile(n check.Notes, path string) error {
	if err := writableFolder(filepath.Dir(path)); err != nil {
		return err
	}
	if err := syscall.Access(path, mayWrite); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return check.Errorf("cannot write %s: %w", path, err).WithFix("change its permissions, or choose another file")
	}
	n.OK("the permissions allow writing %s; a write was not checked", path)
	return nil
}

// writableFolder checks a folder's permissions. For a missing folder it checks the nearest parent that exists, in which
// the folder would be created.
func writableFolder(dir string) error {
	info, err := os.Stat(dir)
	switch {
	case (errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)) && dir != filepath.Dir(dir):
		return writableFolder(filepath.Dir(dir))
	case err == nil && !info.IsDir():
		return check.Errorf("%s is not a folder", dir).WithFix("choose another location")
	case err == nil:
		err = syscall.Access(dir, mayEnter|mayWrite)
	}
	if err != nil {
		return check.Errorf("cannot write in %s: %w", dir, err).WithFix("change its permissions, or choose another location")
	}
	return nil
}
