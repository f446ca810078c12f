package provider

import (
	"errors"
	"maps"
	"os"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// ForFile returns the providers of a file that a command reads for itself: env, file, and those that the file declares
// in config.providers. They are not limited, because whoever wrote the file could read the same values anyway.
func ForFile(file properties.Section) Providers {
	all := Providers{"env": anyVariable, "file": anyFile}
	maps.Copy(all, Read(file))
	return all
}

func anyVariable(_, name string) (string, error) {
	value, found := os.LookupEnv(name)
	if !found {
		return "", errors.New("the variable is not set")
	}
	return value, nil
}

// anyFile resolves ${file:PATH:KEY} as Connect does. It resolves ${file:PATH} to the whole file without its last line
// end, which is how containers get their secrets.
func anyFile(path, key string) (string, error) {
	if path != "" {
		return fromFile(nil, path, key)
	}
	text, err := properties.ReadText(key)
	return strings.TrimRight(string(text), "\n"), err
}

// ResolveAll is like Resolve, but reports an error for a placeholder whose alias names no provider.
func (all Providers) ResolveAll(given properties.Set, report *properties.Report) Resolved {
	for _, key := range all.Unresolved(given) {
		given.Section(report).Fail(key, "has a placeholder of an unknown config provider").
			WithFix("write ${env:NAME}, ${file:PATH} or ${file:PATH:KEY}")
	}
	return all.Resolve(given, report)
}
