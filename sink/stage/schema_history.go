package stage

import (
	"context"
	"errors"
	"io/fs"
	"strings"
)

// eachSchema visits, in order, the schemas of the batches from first to last that have not expired. It deletes the schema
// files and parts that a failed commit has left behind. Each visit gets the first manifest in that range which has the
// schema. If that manifest has expired, only its Schema is set.
func (l *Log) eachSchema(ctx context.Context, first, last int64, visit func(Manifest, []tableFile)) error {
	var files []tableFile
	visited := map[string]bool{}
	read := func(m Manifest) (err error) {
		if files, err = l.tableFiles(ctx, m.Schema, files); err == nil {
			visit(m, files)
			visited[m.Schema] = true
		}
		return ignoreMissing(err)
	}
	from := int64(0)
	if first > 0 {
		m, err := l.Manifest(ctx, first)
		if err == nil {
			from, err = first+1, read(m)
		}
		if ignoreMissing(err) != nil {
			return err
		}
	}
	names, err := l.list(ctx, schemaDir, from, last)
	if err != nil {
		return err
	}
	for _, name := range names {
		schema := strings.TrimSuffix(name, ".json")
		m, err := l.introducing(ctx, schema)
		if err == nil && m.Schema == schema {
			err = read(m)
		} else if err == nil {
			err = l.store.Delete(ctx, schemaName(schema))
		}
		if err != nil {
			return err
		}
	}
	return l.eachName(ctx, partDir, from, last, func(name string) error {
		schema := schemaOfPart(name)
		if visited[schema] {
			return nil
		}
		m, err := l.introducing(ctx, schema)
		if err != nil || m.Schema == schema {
			return err
		}
		return l.store.Delete(ctx, partDir+"/"+name)
	})
}

// introducing returns the manifest of the batch that a schema was written for, which names another schema if that commit
// failed. If the manifest has expired, the result has only the given Schema.
func (l *Log) introducing(ctx context.Context, schema string) (Manifest, error) {
	m, err := l.Manifest(ctx, batchOf(schema))
	if errors.Is(err, fs.ErrNotExist) {
		return Manifest{Schema: schema}, nil
	}
	return m, err
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
