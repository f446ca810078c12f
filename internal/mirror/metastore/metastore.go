// Package metastore stores a mirror's definition, the status of its process, and verify's pause requests, beside the
// mirror's data. Commands write to the metastore, and the process that runs the mirror reads from it, so the two need
// no connection to each other. Nothing in it is secret.
package metastore

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/objectstore"
)

// format is the version of everything that this package stores.
const format = 1

// Store is the metastore of one mirror: a folder of documents in an object store.
type Store struct {
	Objects objectstore.Store
	// Dir is the folder, and Extension ends the name of each document in it.
	Dir, Extension string
	// Register is nil if the files last.
	Register Register
}

func (store Store) path(name string) string { return store.Dir + "/" + name + store.Extension }

// A document is a stored value, with the version of its format.
type document[T any] struct {
	Format int `json:"format"`
	Value  T   `json:"value"`
}

func encode[T any](value T) []byte {
	content, _ := json.Marshal(document[T]{format, value}) // The types of this package always marshal.
	return append(content, '\n')
}

// read reads a document. It returns the zero value if the document does not exist.
func read[T any](ctx context.Context, store Store, name string) (value T, found bool, err error) {
	content, err := objectstore.Read(ctx, store.Objects, store.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return value, false, nil
	} else if err != nil {
		return value, false, err
	}
	value, err = decode[T](content, "the mirror's file "+store.path(name))
	return value, err == nil, err
}

// decode reads a document's content. Its errors call the document by the given description.
func decode[T any](content []byte, description string) (value T, err error) {
	var d document[json.RawMessage]
	if err = json.Unmarshal(content, &d); err == nil && d.Format > format {
		return value, check.Errorf("%s has format %d, and this release reads format %d", description, d.Format, format).
			WithFix("upgrade Tailrace")
	}
	if err != nil || json.Unmarshal(d.Value, &value) != nil {
		return value, check.Errorf("%s is damaged", description).WithFix("restore or delete it")
	}
	return value, nil
}
