// Package provider replaces the ${alias:path:key} in a config, as Connect's config providers do.
package provider

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/java"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// Definitions are the worker's properties that Read reads.
var Definitions = properties.Definitions{
	{Name: "config.providers", Kind: properties.List, Note: "FileConfigProvider, DirectoryConfigProvider and EnvVarConfigProvider."},
	{Name: "config.providers.*", Note: "`param.allowed.paths` and `param.allowlist.pattern` limit what a provider may read."},
}

// Providers are the config providers that a worker declares, by alias.
type Providers map[string]func(path, key string) (string, error)

const providerPackage = "org.apache.kafka.common.config.provider."

// Read returns a worker's providers.
func Read(worker properties.Section) Providers {
	all := Providers{}
	for _, alias := range worker.Read(Definitions).List("config.providers") {
		v := worker.Under("config.providers").Under(alias).Read(properties.Definitions{
			{Name: "class", Required: true, Choices: []string{providerPackage + "FileConfigProvider", providerPackage + "DirectoryConfigProvider", providerPackage + "EnvVarConfigProvider"}},
			{Name: "param.allowed.paths", Kind: properties.List},
			{Name: "param.allowlist.pattern", Default: ".*"},
		})
		allowed := v.List("param.allowed.paths")
		switch strings.TrimPrefix(v.Text("class"), providerPackage) {
		case "FileConfigProvider":
			all[alias] = func(path, key string) (string, error) { return fromFile(allowed, path, key) }
		case "DirectoryConfigProvider":
			all[alias] = func(path, key string) (string, error) { return fromDirectory(allowed, path, key) }
		case "EnvVarConfigProvider":
			pattern, err := java.Compile(v.Text("param.allowlist.pattern"))
			if err != nil {
				v.Fail("param.allowlist.pattern", "%w", err)
				continue
			}
			all[alias] = func(_, key string) (string, error) { return fromEnvironment(pattern, key) }
		}
	}
	return all
}

// checkAllowed rejects a path outside allowed.paths. Its error does not reveal whether the path exists.
func checkAllowed(allowed []string, path string) error {
	if allowed != nil && !Within(allowed, path) {
		return errors.New("the path is outside the provider's allowed.paths")
	}
	return nil
}

// Within reports whether a path is one of the roots, or lies under one. It resolves symbolic links, so that a link
// cannot lead outside.
func Within(roots []string, path string) bool {
	return slices.ContainsFunc(roots, func(root string) bool {
		relative, err := filepath.Rel(followed(root), followed(path))
		return err == nil && filepath.IsLocal(relative)
	})
}

// followed resolves the symbolic links in the part of a path that exists.
func followed(path string) string {
	path, _ = filepath.Abs(path) // If this fails, the path is empty and is within no root.
	if target, err := filepath.EvalSymlinks(path); err == nil || filepath.Dir(path) == path {
		return target
	}
	return filepath.Join(followed(filepath.Dir(path)), filepath.Base(path))
}

func fromFile(allowed []string, path, key string) (string, error) {
	if err := checkAllowed(allowed, path); err != nil {
		return "", err
	}
	set, err := properties.ReadFile(filepath.Clean(path))
	value, found := set[key]
	if err == nil && !found {
		err = errors.New("the file has no such key")
	}
	return value, err
}

func fromDirectory(allowed []string, path, key string) (string, error) {
	if filepath.Base(key) != key {
		return "", errors.New("the key is not the name of a file in that folder")
	}
	path = filepath.Join(path, key)
	if err := checkAllowed(allowed, path); err != nil {
		return "", err
	}
	content, err := properties.ReadBytes(path)
	return string(content), err
}

func fromEnvironment(allowed *java.Pattern, key string) (string, error) {
	matches, err := allowed.Matches(key)
	value, found := os.LookupEnv(key)
	if err == nil && (!matches || !found) {
		return "", errors.New("the variable is not set, or not in the provider's allowlist.pattern")
	}
	return value, err
}
