package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/testserver/toolcache"
)

// firstRelease is the commit that released version 1 of every stored format.
const firstRelease = "208a1e2"

// releasedBinary is built from the repository's history, and kept in the tool cache.
var releasedBinary = shared(func(testing.TB) (string, func() error, error) {
	ctx := context.Background()
	dir, err := toolcache.Ensure(ctx, "tailrace-"+firstRelease, func(dir string) error {
		archive, tree := filepath.Join(dir, "source.tar"), filepath.Join(dir, "source")
		if err := os.MkdirAll(tree, 0o755); err != nil {
			return err
		}
		// The tests run in a subfolder, to which git would limit the archive.
		if err := toolcache.Run(ctx, "sh", "-c", `git -C "$(git rev-parse --show-toplevel)" archive --output "$0" "$1"`, archive, firstRelease); err != nil {
			return fmt.Errorf("%w; the test needs a clone with its history, so run git fetch --unshallow", err)
		}
		if err := toolcache.Run(ctx, "tar", "-xf", archive, "-C", tree); err != nil {
			return err
		}
		err := toolcache.Run(ctx, "go", "build", "-C", tree, "-buildvcs=false", "-tags", "minicore_disabled", "-ldflags=-w", "-o", filepath.Join(dir, "tailrace"), "./cmd/tailrace")
		return errors.Join(err, os.Remove(archive), os.RemoveAll(tree))
	})
	return filepath.Join(dir, "tailrace"), func() error { return nil }, err
})

// inRelease holds the tests that are inside WithFirstRelease.
var inRelease sync.Map

// WithFirstRelease runs a part of a test in which each process that it starts is the first release's binary.
func WithFirstRelease(t testing.TB, part func()) {
	inRelease.Store(t, true)
	defer inRelease.Delete(t)
	part()
}

func binaryFor(t testing.TB) string {
	if _, released := inRelease.Load(t); released {
		return releasedBinary(t)
	}
	return binary(t)
}
