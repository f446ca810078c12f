package objectstore

import (
	"context"
	"errors"
	"os"
	"strings"
	"time"
)

// partialPrefix starts the name of each temporary file in a folder.
const partialPrefix = ".partial-"

// DeletePartial deletes the temporary files, older than a given time, that a killed process left in a folder. S3 has no
// such files.
func DeletePartial(ctx context.Context, store Store, before time.Time) error {
	f, isFolder := store.(folder)
	if !isFolder {
		return nil
	}
	names, _, err := f.List(ctx, "", partialPrefix)
	for _, name := range names {
		if !strings.HasPrefix(name, partialPrefix) {
			break
		}
		if info, _ := os.Stat(f.path(name)); info != nil && info.ModTime().Before(before) {
			err = errors.Join(err, f.Delete(ctx, name))
		}
	}
	return err
}
