package provider

import (
	"errors"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// Local returns the providers of the settings that a command reads for itself. They are not limited, because whoever
// runs the command could read the same values anyway.
func Local() Providers { return Providers{"env": anyVariable, "file": anyFile} }

// ForClient returns the providers of a Kafka client's properties: the Local ones, and those that it declares.
func ForClient(client properties.Section) Providers {
	all := Local()
	maps.Copy(all, Read(client))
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

const placeholderForms = "write ${env:NAME}, ${file:PATH} or ${file:PATH:KEY}"

// inShellSyntax matches ${NAME}, ${NAME:-DEFAULT} with or without a provider, and a placeholder that is not closed.
var inShellSyntax = regexp.MustCompile(`\$\{([A-Za-z_]\w*\}|[\w:]*:-|(env|file):[^}]*($|\$\{))`)

// userInfo matches the user and the password of a URL. A placeholder in them may have any character.
var userInfo = regexp.MustCompile(`^\s*[\w+]+://(?:\$\{[^}]*\}|[^/?@])*@`)

// ResolveAll is like Resolve, but reports an error for a placeholder whose alias names no provider. It also
// percent-encodes a value that goes into the user or the password of a URL, since a secret is stored as it is.
func (all Providers) ResolveAll(given properties.Set, report *properties.Report) Resolved {
	for _, key := range all.Unresolved(given) {
		given.Section(report).Fail(key, "has a placeholder of an unknown config provider").WithFix(placeholderForms)
	}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if inShellSyntax.MatchString(given[key]) { // The report keeps a key's first problem, and the others would quote a default.
			given.Section(report).Fail(key, "has a placeholder that is not closed, lacks its provider, or has a default").WithFix(placeholderForms)
		}
	}
	r := all.Resolve(given, report)
	for key, value := range given {
		if start := userInfo.FindString(value); placeholder.MatchString(start) {
			parts := properties.Set{"start": start, "rest": value[len(start):]}
			unreported := new(properties.Report) // The first pass has reported the problems.
			r.Set[key] = all.escaping().Resolve(parts, unreported).Set["start"] + all.Resolve(parts, unreported).Set["rest"]
		}
	}
	return r
}

// escaping returns providers that percent-encode their values.
func (all Providers) escaping() Providers {
	escaping := Providers{}
	for alias, provide := range all {
		escaping[alias] = func(path, key string) (string, error) {
			value, err := provide(path, key)
			return url.User(value).String(), err
		}
	}
	return escaping
}
