package iceberg

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/tailrace-cdc/tailrace/internal/objectstore"
	"github.com/tailrace-cdc/tailrace/internal/retry"
)

// Name identifies an Iceberg table in its catalog.
type Name struct {
	Namespace string `json:"namespace"`
	Table     string `json:"table"`
}

func (n Name) String() string { return n.Namespace + "." + n.Table }

// A version is the metadata of an Iceberg table as of one commit.
type version struct {
	table.Metadata
	file string
	// token identifies the version to the catalog, if the catalog needs more than the file's name.
	token string
}

// A catalog loads, creates and commits to Iceberg tables. A transient failure is an ErrUnavailable, after which the
// outcome of a commit is unknown.
type catalog interface {
	// load returns nil for a table that does not exist.
	load(ctx context.Context, name Name) (*version, error)
	// create and commit fail with errConflict if another writer was first.
	create(ctx context.Context, name Name, schema *iceberg.Schema, properties iceberg.Properties) (*version, error)
	commit(ctx context.Context, name Name, base *version, updates []table.Update) (*version, error)
}

var (
	errConflict = errors.New("another writer has changed the table")
	// ErrUnavailable marks a transient failure of a catalog.
	ErrUnavailable = retry.Transient(errors.New("cannot reach the Iceberg catalog"))
)

// pointers record which metadata file is the current one of each table.
type pointers interface {
	// current returns a table's current metadata file, or "" if the table does not exist.
	current(ctx context.Context, name Name) (file, token string, err error)
	// advance stores a table's next metadata, unless base is no longer current. For a new table, base is nil.
	advance(ctx context.Context, name Name, base *version, next table.Metadata, encoded []byte) (file, token string, err error)
}

// A pointerCatalog is a catalog that stores only pointers, so its clients write the metadata files themselves.
type pointerCatalog struct {
	pointers
	files *files
	root  objectstore.Location
}

// load starts over if the metadata file is deleted before it is read, which a later commit may do.
func (c pointerCatalog) load(ctx context.Context, name Name) (_ *version, err error) {
	for missing := ""; ; {
		v := new(version)
		if v.file, v.token, err = c.current(ctx, name); err != nil || v.file == "" {
			return nil, err
		}
		encoded, err := c.files.read(ctx, v.file)
		if errors.Is(err, fs.ErrNotExist) && v.file != missing {
			missing = v.file
			continue
		}
		if err == nil {
			v.Metadata, err = table.ParseMetadataBytes(encoded)
		}
		if err != nil {
			return nil, fmt.Errorf("read the metadata of %s: %w", name, err)
		}
		return v, nil
	}
}

// metadataNumber returns the number in the name of a metadata file, which is vN.metadata.json or N-UUID.metadata.json.
// It reports false for any other name.
func metadataNumber(file string) (int, bool) {
	name, isMetadata := strings.CutSuffix(path.Base(file), ".metadata.json")
	digits, _, _ := strings.Cut(strings.TrimPrefix(name, "v"), "-")
	number, err := strconv.Atoi(digits)
	return number, isMetadata && err == nil
}

func locationOf(root objectstore.Location, name Name) string {
	return root.Join(name.Namespace).Join(name.Table).String()
}

func (c pointerCatalog) create(ctx context.Context, name Name, schema *iceberg.Schema, properties iceberg.Properties) (*version, error) {
	first, err := table.NewMetadata(schema, iceberg.UnpartitionedSpec, table.UnsortedSortOrder, locationOf(c.root, name), properties)
	if err != nil {
		return nil, err
	}
	return c.store(ctx, name, nil, first)
}

func (c pointerCatalog) commit(ctx context.Context, name Name, base *version, updates []table.Update) (*version, error) {
	next, err := table.UpdateTableMetadata(base.Metadata, updates, base.file)
	if err != nil {
		return nil, err
	}
	v, err := c.store(ctx, name, base, next)
	if err != nil {
		return nil, err
	}
	kept := slices.Collect(next.PreviousFiles())
	for earlier := range base.PreviousFiles() {
		if !slices.Contains(kept, earlier) {
			c.files.discard(ctx, earlier.MetadataFile)
		}
	}
	return v, nil
}

func (c pointerCatalog) store(ctx context.Context, name Name, base *version, next table.Metadata) (*version, error) {
	v := &version{Metadata: next}
	encoded, err := json.Marshal(next)
	if err == nil {
		v.file, v.token, err = c.advance(ctx, name, base, next, encoded)
	}
	return v, err
}
