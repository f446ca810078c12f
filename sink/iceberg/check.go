package iceberg

import (
	"context"
	"errors"
	"fmt"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/objectstore"
)

// Check notes whether a target's catalog and files can be reached, and writes nothing.
func (t Target) Check(ctx context.Context, n check.Notes) error {
	switch t.Kind {
	case Folder: // The folder is the catalog.
		return objectstore.Check(ctx, n, t.Root)
	case Glue:
		_, _, err := t.findLog(ctx)
		return errors.Join(err, objectstore.Check(ctx, n, t.Root))
	default:
		return t.checkREST(ctx, n)
	}
}

// findLog returns a Reader and the meta log, which is nil if the target has none.
func (t Target) findLog(ctx context.Context) (*Reader, *handle, error) {
	r, err := NewReader(ctx, t)
	if err != nil {
		return nil, nil, err
	}
	log, err := r.load(ctx, t.logName())
	if errors.Is(err, ErrNoMirror) {
		return r, nil, nil
	}
	return r, log, err
}

func (t Target) checkREST(ctx context.Context, n check.Notes) error {
	r, log, err := t.findLog(ctx)
	if err != nil {
		return err
	}
	if log != nil {
		return r.checkFiles(ctx, n, log)
	}
	if err := r.catalog.(*restCatalog).checkPrefix(ctx); err != nil || t.Root.Bucket+t.Root.Path == "" {
		return err
	}
	// Only a table shows whether the catalog vends credentials.
	err = objectstore.Check(ctx, n, t.Root)
	if err != nil && t.Root.Bucket != "" && !t.ownCredentials {
		own := check.Split(err)
		n.Add(check.Warning, "the mirror works only if the catalog vends credentials, since your own do not: "+own.Problem, own.Fix)
		return nil
	}
	return err
}

// checkFiles lists the meta log's data files, with the credentials that the mirror would use.
func (r *Reader) checkFiles(ctx context.Context, n check.Notes, log *handle) error {
	folder, whose := log.Location()+"/data", "your own credentials"
	if r.files.openerFor(folder) != r.files.opener {
		whose = "the credentials that the catalog vends"
	}
	if _, err := r.files.list(ctx, folder, ""); err != nil {
		return fmt.Errorf("with %s: %w", whose, err)
	}
	n.OK("%s can be listed with %s; writing was not checked", log.Location(), whose)
	return nil
}
