package iceberg

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/tailrace-cdc/tailrace/internal/objectstore"
	"github.com/tailrace-cdc/tailrace/internal/retry"
)

// Name is that of an Iceberg table.
type Name struct {
	Namespace string `json:"namespace"`
	Table     string `json:"table"`
}

func (n Name) String() string { return n.Namespace + "." + n.Table }

// A version is a table as it was at one commit.
type version struct {
	table.Metadata
	file string
	// token is what the catalog knows it by.
	token string
}

// A catalog's errors are ErrUnavailable if they may pass. The outcome of a commit is then unknown.
type catalog interface {
	// load returns nil for a table that does not exist.
	load(ctx context.Context, name Name) (*version, error)
	// create and commit fail with errConflict if another writer was first.
	create(ctx context.Context, name Name, schema *iceberg.Schema, properties iceberg.Properties) (*version, error)
	commit(ctx context.Context, name Name, base *version, updates []table.Update) (*version, error)
}

var (
	errConflict = errors.New("another writer has changed the table")
	// ErrUnavailable marks a failure of a catalog that may pass.
	ErrUnavailable = retry.Transient(errors.New("cannot reach the Iceberg catalog"))
)

// pointers say which metadata file is each table's.
type pointers interface {
	// current returns no file for a table that does not exist.
	current(ctx context.Context, name Name) (file, token string, err error)
	// advance stores a table's next metadata, unless base, which is nil at first, is no longer current.
	advance(ctx context.Context, name Name, base *version, next table.Metadata, encoded []byte) (file, token string, err error)
}

// pointerCatalog is one whose clients write the metadata themselves.
type pointerCatalog struct {
	pointers
	files *files
	root  objectstore.Location
}

func (c pointerCatalog) load(ctx context.Context, name Name) (_ *version, err error) {
	v := new(version)
	if v.file, v.token, err = c.current(ctx, name); err != nil || v.file == "" {
		return nil, err
	}
	encoded, err := c.files.read(ctx, v.file)
	if err == nil {
		v.Metadata, err = table.ParseMetadataBytes(encoded)
	}
	if err != nil {
		return nil, fmt.Errorf("read the metadata of %s: %w", name, err)
	}
	return v, nil
}

func placeOf(root objectstore.Location, name Name) string {
	return root.Join(name.Namespace).Join(name.Table).String()
}

func (c pointerCatalog) create(ctx context.Context, name Name, schema *iceberg.Schema, properties iceberg.Properties) (*version, error) {
	first, err := table.NewMetadata(schema, iceberg.UnpartitionedSpec, table.UnsortedSortOrder, placeOf(c.root, name), properties)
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
