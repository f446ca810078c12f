package metastore

import (
	"bytes"
	"context"
	"io/fs"
)

const definitionEntry = "definition"

// A Register holds the documents that have to last, for a metastore whose files other programs may delete once they are
// old. The files then only serve what is read often: they announce a new definition, and carry the heartbeats.
type Register interface {
	// Read returns a document, or nil if there is none.
	Read(ctx context.Context, name string) ([]byte, error)
	// Swap replaces a document atomically by what next returns for it, unless that is nil. It may call next several
	// times, and first with the document as this Register last saw it.
	Swap(ctx context.Context, name string, next func(stored []byte) []byte) error
}

// readRegistered reads a document of the Register. It returns the zero value if there is no such document, or no
// Register.
func readRegistered[T any](ctx context.Context, store Store, name string) (value T, err error) {
	if store.Register == nil {
		return value, nil
	}
	content, err := store.Register.Read(ctx, name)
	if content == nil {
		return value, err
	}
	return decode[T](content, "the mirror's "+name+" in the catalog")
}

// registerDefinition stores a definition in the Register, if there is one. It fails with fs.ErrExist if the Register has
// another definition of that revision, or a later revision.
func (store Store) registerDefinition(ctx context.Context, d Definition) error {
	if store.Register == nil {
		return nil
	}
	content, superseded := encode(d), false
	err := store.Register.Swap(ctx, definitionEntry, func(stored []byte) []byte {
		was, _ := decode[Definition](stored, "")
		if superseded = was.Revision >= d.Revision && !bytes.Equal(encode(was), content); was.Revision >= d.Revision {
			return nil
		}
		return content
	})
	if err == nil && superseded {
		return fs.ErrExist
	}
	return err
}

// registerStatus stores a status in the Register, if there is one, when a process starts or stops. Nothing else about a
// status matters once it is older than a few heartbeats.
func (store Store) registerStatus(ctx context.Context, s Status) error {
	if store.Register == nil {
		return nil
	}
	return store.Register.Swap(ctx, statusName, func(stored []byte) []byte {
		was, _ := decode[Status](stored, "")
		if s.State == Stopped && !was.At.Equal(s.At) || s.State != Stopped && (was.State == Stopped || was.State == "") {
			return encode(s)
		}
		return nil
	})
}
