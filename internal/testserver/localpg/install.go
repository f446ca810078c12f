package localpg

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/testserver/toolcache"
)

const (
	oldestVersion = 14
	condaVersion  = "18.6"
)

// Installation is a folder of Postgres's programs.
type Installation struct {
	Bin string
	// Env has extra environment variables for the programs, each NAME=value.
	Env []string
}

// Find returns the Postgres that TAILRACE_POSTGRES_BIN names, or else one that is on this machine, or else installs one
// into the tool cache.
func Find(ctx context.Context) (Installation, error) {
	if bin := os.Getenv("TAILRACE_POSTGRES_BIN"); bin != "" {
		if found := (Installation{Bin: bin}); found.usable(ctx) {
			return found, nil
		}
		return Installation{}, fmt.Errorf("TAILRACE_POSTGRES_BIN is %s, which holds no Postgres server of version %d or later", bin, oldestVersion)
	}
	for _, bin := range candidates() {
		if found := (Installation{Bin: bin}); found.usable(ctx) {
			return found, nil
		}
	}
	return install(ctx)
}

func candidates() (bins []string) {
	if program, err := exec.LookPath("postgres"); err == nil {
		if program, err = filepath.EvalSymlinks(program); err == nil {
			bins = append(bins, filepath.Dir(program))
		}
	}
	cache, _ := toolcache.Dir() // Without a cache folder, its pattern matches nothing.
	for _, pattern := range []string{
		"/usr/lib/postgresql/*/bin", "/usr/pgsql-*/bin", "/usr/local/pgsql/bin",
		"/opt/homebrew/opt/postgresql*/bin", "/usr/local/opt/postgresql*/bin", "/Applications/Postgres.app/Contents/Versions/*/bin",
		filepath.Join(cache, "postgresql-"+condaVersion, "bin"),
	} {
		matches, _ := filepath.Glob(pattern)
		slices.Reverse(matches)
		bins = append(bins, matches...)
	}
	return bins
}

var majorVersion = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// usable reports whether the server is recent enough, and can be run by the user who would run it.
func (in Installation) usable(ctx context.Context) bool {
	cmd := in.Command(ctx, "postgres", "--version")
	dropRoot(cmd)
	output, _ := cmd.Output()
	match := majorVersion.FindSubmatch(output)
	if match == nil {
		return false
	}
	version, _ := strconv.Atoi(string(match[1]))
	return version >= oldestVersion
}

// Command returns a command that runs one of the installation's programs, such as pgbench.
func (in Installation) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(in.Bin, program), args...)
	cmd.Dir = "/"
	// The user's own PGPORT and the like are meant for another server.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool { return strings.HasPrefix(setting, "PG") })
	cmd.Env = slices.Concat(cmd.Env, []string{"LC_ALL=C"}, in.Env)
	// Unpacked Debian packages have their libraries beside them.
	if root, _, unpacked := strings.Cut(in.Bin, "/usr/lib/postgresql/"); unpacked && root != "" {
		top, _ := filepath.Glob(root + "/lib/*-linux-*")
		usr, _ := filepath.Glob(root + "/usr/lib/*-linux-*")
		cmd.Env = append(cmd.Env, "LD_LIBRARY_PATH="+strings.Join(append(usr, top...), ":"))
	}
	return cmd
}

func install(ctx context.Context) (Installation, error) {
	var failures []error
	for _, installer := range []func(context.Context) (string, error){unpackDebian, fromConda} {
		bin, err := installer(ctx)
		if found := (Installation{Bin: bin}); err == nil && found.usable(ctx) {
			return found, nil
		}
		failures = append(failures, err)
	}
	missing := check.Errorf("found no Postgres server of version %d or later, and could not install one", oldestVersion).
		WithFix("install it with your package manager, or set TAILRACE_POSTGRES_BIN to its bin folder")
	return Installation{}, errors.Join(missing, errors.Join(failures...))
}

func fromConda(ctx context.Context) (string, error) {
	return toolcache.Conda(ctx, "postgresql", condaVersion)
}

func unpackDebian(ctx context.Context) (string, error) {
	dir, err := toolcache.Debian(ctx, "postgresql")
	bins, _ := filepath.Glob(dir + "/usr/lib/postgresql/*/bin")
	if err != nil || len(bins) == 0 {
		return "", errors.Join(errors.New("apt-get gave no Postgres"), err)
	}
	return bins[0], nil
}
