package iceberg

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go/table"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/objectstore"
)

const numberedMetadata = "v%d.metadata.json"

// folderCatalog is the catalog of a folder, on disk or in S3. It rejects a table that was created elsewhere: Iceberg's
// paths are absolute, so a copy of a folder would read and delete the original's files.
type folderCatalog struct{ pointerCatalog }

func (c folderCatalog) load(ctx context.Context, name Name) (*version, error) {
	v, err := c.pointerCatalog.load(ctx, name)
	if here := locationOf(c.root, name); v != nil && v.Location() != here && !sameFolder(v.Location(), here) {
		return nil, check.Errorf("%s is a copy of %s, or was moved from there, and an Iceberg table names its files by their full paths",
			here, v.Location()).
			WithFix("use it in its original location")
	}
	return v, err
}

func sameFolder(a, b string) bool {
	first, _ := os.Stat(strings.TrimPrefix(a, "file://"))
	second, _ := os.Stat(strings.TrimPrefix(b, "file://"))
	return os.SameFile(first, second)
}

// folderPointers number each table's metadata files, as Hadoop's catalog does. Creating the next file is the commit.
type folderPointers struct {
	files *files
	root  objectstore.Location
}

func (p folderPointers) folder(name Name) string { return locationOf(p.root, name) + "/metadata" }

func (p folderPointers) file(name Name, number int) string {
	return p.folder(name) + "/" + fmt.Sprintf(numberedMetadata, number)
}

// current lists the metadata files. It ignores version-hint.text, which may be behind.
func (p folderPointers) current(ctx context.Context, name Name) (file, token string, err error) {
	names, err := p.files.list(ctx, p.folder(name), "v")
	latest := 0
	for _, name := range names {
		var number int
		if _, err := fmt.Sscanf(name, numberedMetadata, &number); err == nil {
			latest = max(latest, number)
		}
	}
	if latest == 0 {
		return "", "", err
	}
	return p.file(name, latest), strconv.Itoa(latest), err
}

func (p folderPointers) advance(ctx context.Context, name Name, base *version, _ table.Metadata, encoded []byte) (file, token string, err error) {
	number := 1
	if base != nil {
		number, _ = strconv.Atoi(base.token)
		number++
	}
	file, token = p.file(name, number), strconv.Itoa(number)
	if err := p.files.create(ctx, file, encoded); errors.Is(err, fs.ErrExist) {
		return "", "", errConflict
	} else if err != nil {
		return "", "", err
	}
	// Old metadata files are deleted, so a writer that has stalled for long may find its number free again.
	if _, latest, err := p.current(ctx, name); err != nil {
		return "", "", err
	} else if latest != token {
		return "", "", errConflict
	}
	return file, token, p.files.do(ctx, p.folder(name)+"/version-hint.text", func(store objectstore.Store, name string) error {
		return store.Replace(ctx, name, []byte(token))
	})
}
