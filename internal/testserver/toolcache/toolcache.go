// Package toolcache installs the servers that the demo and the tests need into
// a cache folder, without touching the rest of the machine.
package toolcache

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

// Dir returns the cache folder. For root it lies outside the home folder, because Postgres refuses to run as root and
// another user must be able to read it.
func Dir() (string, error) {
	if dir := os.Getenv("TAILRACE_CACHE"); dir != "" {
		return filepath.Abs(dir)
	}
	if os.Geteuid() == 0 {
		return "/var/cache/tailrace", nil
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", check.WithFix(err, "set TAILRACE_CACHE to a folder")
	}
	return filepath.Join(dir, "tailrace"), nil
}

// Ensure returns the folder of a tool. It calls install to fill the folder, unless an earlier installation was
// completed. The folder does not exist when install is called.
func Ensure(ctx context.Context, name string, install func(dir string) error) (string, error) {
	cache, err := Dir()
	if err == nil {
		err = os.MkdirAll(cache, 0o755)
	}
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, name)
	lock := flock.New(dir + ".lock")
	if _, err := lock.TryLockContext(ctx, 200*time.Millisecond); err != nil {
		return "", fmt.Errorf("lock %s: %w", dir, err)
	}
	defer func() { _ = lock.Unlock() }()

	marker := filepath.Join(dir, ".installed")
	if _, err := os.Stat(marker); err == nil {
		return dir, nil
	}
	fmt.Fprintf(os.Stderr, "installing %s into %s\n", name, cache)
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	if err := install(dir); err != nil {
		return "", fmt.Errorf("install %s: %w", name, err)
	}
	return dir, os.WriteFile(marker, nil, 0o644)
}

// Conda installs a version of a conda-forge package, along with any other packages, each name=version, and returns
// their bin folder.
func Conda(ctx context.Context, name, version string, others ...string) (string, error) {
	packages := append([]string{name + "=" + version}, others...)
	dir, err := Ensure(ctx, strings.ReplaceAll(strings.Join(packages, "-"), "=", "-"), func(dir string) error {
		for _, tool := range []string{"micromamba", "mamba", "conda"} {
			if _, err := exec.LookPath(tool); err == nil {
				args := []string{"create", "--yes", "--quiet", "--prefix", dir, "--override-channels", "--channel", "conda-forge"}
				return Run(ctx, tool, append(args, packages...)...)
			}
		}
		return check.Errorf("it comes from conda-forge").WithFix("put micromamba, mamba or conda on the PATH")
	})
	return filepath.Join(dir, "bin"), err
}

// Run runs a command, and shows its output only if it fails.
func Run(ctx context.Context, name string, args ...string) error {
	output, err := exec.CommandContext(ctx, name, args...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("%s %s: %w\n%s", name, strings.Join(args, " "), err, output[max(0, len(output)-4096):])
	}
	return nil
}
