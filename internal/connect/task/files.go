package task

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/provider"
	"github.com/tailrace-cdc/tailrace/internal/kafka/auth"
	"github.com/tailrace-cdc/tailrace/internal/mirror"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

const filesKey = "tailrace.files.dir"

// allowedFiles are the folders and files that a config may name. Without them,
// whoever reaches the API could have the worker read or overwrite any file.
type allowedFiles []string

// CheckPath implements driver.PathChecker. Its error does not reveal whether the path exists.
func (allowed allowedFiles) CheckPath(path string) error {
	switch {
	case slices.Contains(strings.Split(filepath.ToSlash(path), "/"), ".."): // After a symbolic link, .. could lead anywhere.
		return check.Errorf("the path has .. in it").WithFix("write the whole path")
	case !provider.Within(allowed, path):
		return check.Errorf("the path is outside the folders that the worker allows").
			WithFix("move it, or add its folder to %s in the worker's properties", filesKey)
	default:
		return nil
	}
}

// checkPaths reports an error for each key that names a path which is not allowed. It returns true if all paths are
// allowed.
func (allowed allowedFiles) checkPaths(config properties.Set, section properties.Section) bool {
	paths, permitted := pathsOf(config), true
	for _, key := range slices.Sorted(maps.Keys(paths)) {
		for _, path := range paths[key] {
			if err := allowed.CheckPath(path); err != nil {
				section.Fail(key, "names the file %q, but %w", path, err)
				permitted = false
				break
			}
		}
	}
	return permitted
}

// Trust allows the paths in a config that the worker's operator gave it as a file. It must be called before any
// connector runs.
func (h *Host) Trust(given properties.Set) {
	for _, paths := range pathsOf(h.providers.Resolve(given, new(properties.Report)).Set) {
		h.files = append(h.files, paths...)
	}
}

// pathsOf returns a config's paths by key: all paths of a mirror, a connector's files for SSH, and those that it writes
// to or whose content it sends. Its other files are keys and certificates for TLS, which it only reads, as in Connect.
func pathsOf(config properties.Set) map[string][]string {
	if IsMirror(config) {
		cfg, _ := mirror.Parse(config) // newMirror reports the config's errors.
		return cfg.Paths()
	}
	paths := map[string][]string{}
	for key, value := range config {
		paths[key] = auth.TokenFiles(key, value)
	}
	for _, key := range []string{"schema.history.internal.file.filename", "tailrace.ssh.key.file", "tailrace.ssh.known.hosts.file"} {
		if path := strings.TrimSpace(config[key]); path != "" {
			paths[key] = []string{path}
		}
	}
	if strings.Contains(strings.ToLower(config["signal.enabled.channels"]), "file") {
		paths["signal.file"] = []string{cmp.Or(strings.TrimSpace(config["signal.file"]), "file-signals.txt")}
	}
	return paths
}
