package iceberg

import (
	"context"
	"errors"
	"io/fs"
	"sync"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
)

// registerPrefix starts the name of each property of the meta log that holds a document of the metastore.
const registerPrefix = "tailrace.metastore."

// A register keeps the metastore's lasting documents in properties of the meta log, where no other engine's maintenance
// touches them. Its commits do not fence off the writer. It is safe for concurrent use.
type register struct {
	mu  sync.Mutex
	log *handle
}

// Read implements metastore.Register.
func (r *register) Read(ctx context.Context, name string) ([]byte, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.log.reload(ctx); err != nil {
		return nil, err
	}
	return r.stored(name), nil
}

// Swap implements metastore.Register.
func (r *register) Swap(ctx context.Context, name string, next func(stored []byte) []byte) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	var properties iceberg.Properties
	err := r.log.commit(ctx, func() (*edit, error) {
		content := next(r.stored(name))
		if content == nil {
			return nil, nil
		}
		properties = iceberg.Properties{registerPrefix + name: string(content)}
		return &edit{properties: properties}, nil
	})
	// A meta log that has lost its manifests can get no Iceberg snapshot, and its mirror still has to be dropped.
	if errors.Is(err, fs.ErrNotExist) && properties != nil {
		_, err = r.log.catalog.commit(ctx, r.log.name, r.log.version, []table.Update{table.NewSetPropertiesUpdate(properties)})
	}
	return err
}

func (r *register) stored(name string) []byte {
	if content := r.log.Properties()[registerPrefix+name]; content != "" {
		return []byte(content)
	}
	return nil
}
