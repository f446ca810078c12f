package mirror

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"github.com/tailrace-cdc/tailrace/internal/mirror/metastore"
	"github.com/tailrace-cdc/tailrace/internal/objectstore"
	"github.com/tailrace-cdc/tailrace/sink/warehouse/snowflake"
)

const (
	duckdbScheme = "duckdb://"
	// stageSuffix makes the name of a DuckDB file that of its default stage.
	stageSuffix = ".stage"
)

// place returns where the target is. It is zero for a lake, which holds the definition itself, and refuses to be read through a copy.
func (m *Mirror) place() metastore.Location {
	switch t := m.parsed.(type) {
	case duckdbTarget:
		if t.Path != "" { // a check may have no target
			return filePlace(t.Path)
		}
	case SnowflakeTarget:
		return metastore.Location{URL: snowflake.Config(t).Address()}
	}
	return metastore.Location{}
}

func filePlace(path string) metastore.Location {
	p := metastore.Location{URL: duckdbScheme + path}
	p.Host, _ = os.Hostname() // without one, the path and the inode have to do
	if file, err := os.Stat(path); err == nil {
		p.Inode = file.Sys().(*syscall.Stat_t).Ino
	}
	return p
}

// targetOf returns where the target of an existing mirror is. If the identity does not say, a default stage names the file that it lies beside.
func targetOf(id metastore.Identity, stageURL string) metastore.Location {
	stage, err := objectstore.ParseLocation(stageURL)
	path, isDefault := strings.CutSuffix(stage.Path, stageSuffix)
	if id.Target.URL != "" || err != nil || stage.Bucket != "" || !isDefault {
		return id.Target
	}
	if beside, err := os.Stat(path); err == nil && beside.Mode().IsRegular() {
		return filePlace(path)
	}
	return metastore.Location{}
}

// sameTarget reports whether the target that was in one place is now in another: it has stayed, or the file was moved.
func sameTarget(was, now metastore.Location) bool {
	if was.URL == "" || now.URL == "" || was.URL == now.URL {
		return true
	}
	oldPath, wasFile := strings.CutPrefix(was.URL, duckdbScheme)
	path, isFile := strings.CutPrefix(now.URL, duckdbScheme)
	if !wasFile || !isFile {
		return false
	}
	old, err := os.Stat(oldPath)
	if errors.Is(err, fs.ErrNotExist) { // which proves nothing on another machine
		return was.Host == now.Host || (was.Inode != 0 && was.Inode == now.Inode)
	}
	file, fileErr := os.Stat(path)
	return err == nil && fileErr == nil && os.SameFile(old, file)
}

// onAnotherMachine reports whether a file may be a copy that has the original's path. It may as well be the
// original, restored in a new container, so it is let run, and only kept from destroying anything until it has.
func onAnotherMachine(was, now metastore.Location) bool {
	return was.Inode != 0 && now.Inode != 0 && was.Host != now.Host && was.Inode != now.Inode
}
