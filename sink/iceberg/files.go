package iceberg

import (
	"context"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/objectstore"
)

// files reads and writes objects by the URLs in Iceberg's metadata, which are not escaped.
type files struct {
	// opener has the user's credentials. vended is nil unless a REST catalog may provide others.
	opener  *objectstore.Opener
	vended  *vendedCredentials
	allowed PathChecker // nil allows any folder
}

func (f *files) openerFor(url string) *objectstore.Opener {
	if f.vended == nil {
		return f.opener
	}
	return f.vended.openerFor(url)
}

// at returns the store two levels above a file's URL, which is the table's location, and the file's name in that store.
func (f *files) at(ctx context.Context, url string) (store objectstore.Store, name string, err error) {
	var at objectstore.Location
	switch scheme, rest, _ := strings.Cut(url, ":"); scheme {
	case "s3", "s3a":
		at.Bucket, at.Path, _ = strings.Cut(strings.TrimPrefix(rest, "//"), "/")
	case "file":
		at.Path = path.Clean(rest)
	default:
		at.Path = url
		if !path.IsAbs(url) {
			return nil, "", fmt.Errorf("the catalog keeps a table in %s, and only S3 and folders are supported", url)
		}
	}
	if isTableBucket(at.Bucket) {
		return nil, "", errS3Tables
	}
	if at.Bucket == "" && f.allowed != nil {
		if err := f.allowed.CheckPath(at.Path); err != nil {
			return nil, "", fmt.Errorf("the Iceberg target has a file at %s: %w", url, err)
		}
	}
	folder := path.Dir(path.Dir("/" + at.Path))
	name, at.Path = strings.TrimPrefix(path.Clean("/"+at.Path), strings.TrimSuffix(folder, "/")+"/"), folder
	if at.Bucket != "" {
		at.Path = strings.TrimPrefix(folder, "/")
	}
	store, err = f.openerFor(url).At(ctx, at)
	return store, name, err
}

func (f *files) do(ctx context.Context, url string, work func(objectstore.Store, string) error) error {
	store, name, err := f.at(ctx, url)
	if err != nil {
		return err
	}
	return work(store, name)
}

func (f *files) read(ctx context.Context, url string) (content []byte, err error) {
	err = f.do(ctx, url, func(store objectstore.Store, name string) (err error) {
		content, err = objectstore.Read(ctx, store, name)
		return err
	})
	return content, err
}

func (f *files) create(ctx context.Context, url string, content []byte) error {
	return f.do(ctx, url, func(store objectstore.Store, name string) error { return store.Create(ctx, name, content) })
}

// discard deletes files that are no longer needed. It ignores failures, since a leftover file does no harm.
func (f *files) discard(ctx context.Context, urls ...string) {
	for _, url := range urls {
		_ = f.delete(ctx, url)
	}
}

func (f *files) delete(ctx context.Context, url string) error {
	return f.do(ctx, url, func(store objectstore.Store, name string) error { return store.Delete(ctx, name) })
}

// deletePartial deletes the temporary files, older than a given time, that a killed process left in a table's location.
func (f *files) deletePartial(ctx context.Context, location string, before time.Time) error {
	return f.do(ctx, location+"/data/any", func(store objectstore.Store, _ string) error {
		return objectstore.DeletePartial(ctx, store, before)
	})
}

// list returns the names in a folder that sort after a given name.
func (f *files) list(ctx context.Context, folder, after string) (all []string, err error) {
	err = f.do(ctx, folder+"/any", func(store objectstore.Store, name string) error {
		for more := true; more; {
			var names []string
			if names, more, err = store.List(ctx, path.Dir(name), after); err != nil || len(names) == 0 {
				return err
			}
			all, after = append(all, names...), names[len(names)-1]
		}
		return nil
	})
	return all, err
}
