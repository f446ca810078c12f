package peer

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/testserver/toolcache"
)

// pythonWith returns an interpreter that has packages, each name==version.
func pythonWith(ctx context.Context, name, requirements string) (string, error) {
	venv, err := toolcache.Ensure(ctx, pinned(name, requirements), func(dir string) error {
		if err := toolcache.Run(ctx, "python3", "-m", "venv", dir); err != nil {
			return err
		}
		return toolcache.Run(ctx, filepath.Join(dir, "bin", "pip"),
			append([]string{"install", "--quiet", "--disable-pip-version-check"}, strings.Fields(requirements)...)...)
	})
	return filepath.Join(venv, "bin", "python"), err
}
