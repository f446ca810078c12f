package metastore

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// Location says where a target is. Nothing else distinguishes a target from a copy of it.
type Location struct {
	// URL has no credentials and no options.
	URL string `json:"url"`
	// Host and Inode are set for a file.
	Host  string `json:"host,omitempty"`
	Inode uint64 `json:"inode,omitempty"`
}

// FileLocation returns the Location of a target that is a file on this machine.
func FileLocation(scheme, path string) Location {
	l := Location{URL: scheme + "://" + path}
	l.Host, _ = os.Hostname() // Without a host name, the path and the inode have to do.
	if file, err := os.Stat(path); err == nil {
		l.Inode = file.Sys().(*syscall.Stat_t).Ino
	}
	return l
}

// path returns the path of a file's location. It reports false for any other location.
func (l Location) path() (string, bool) {
	_, path, _ := strings.Cut(l.URL, "://")
	return path, filepath.IsAbs(path)
}

// IsNow reports whether the target at the location now is the one that had the location l: either the target has
// stayed, or its file was moved. An unknown location matches any other.
func (l Location) IsNow(now Location) bool {
	if l.URL == "" || now.URL == "" || l.URL == now.URL {
		return true
	}
	oldPath, wasFile := l.path()
	path, isFile := now.path()
	if !wasFile || !isFile {
		return false
	}
	old, err := os.Stat(oldPath)
	if errors.Is(err, fs.ErrNotExist) { // On another machine, a missing file proves nothing.
		return l.Host == now.Host || (l.Inode != 0 && l.Inode == now.Inode)
	}
	file, fileErr := os.Stat(path)
	return err == nil && fileErr == nil && os.SameFile(old, file)
}

// MayBeCopied reports whether a file on another machine may be a copy that has the original's path. The file may just
// as well be the original, restored in a new container. So a mirror may run on it, but drop rejects it until the mirror
// has run there.
func (l Location) MayBeCopied(now Location) bool {
	return l.Inode != 0 && now.Inode != 0 && l.Host != now.Host && l.Inode != now.Inode
}
