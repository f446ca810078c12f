package provider

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// shortestSecret is the length below which a value is not redacted. Replacing a shorter one would garble the text, and
// it is no secret.
const shortestSecret = 4

var placeholder = regexp.MustCompile(`\$\{([^}:]*):(?:([^}:]*):)?([^}]*)\}`)

// Resolved is a config with its placeholders replaced. Any value that a provider
// gave may be a secret, and whoever wrote the placeholder may have no right to see it.
type Resolved struct {
	properties.Set
	provided     map[string]bool   // by key
	placeholders map[string]string // by value
}

// Resolve replaces a config's placeholders. As in Connect, a placeholder whose alias names no provider is left
// unchanged.
func (all Providers) Resolve(given properties.Set, report *properties.Report) Resolved {
	r := Resolved{Set: properties.Set{}, provided: map[string]bool{}, placeholders: map[string]string{}}
	for key, value := range given {
		failed := false
		r.Set[key] = placeholder.ReplaceAllStringFunc(value, func(text string) string {
			parts := placeholder.FindStringSubmatch(text)
			provide := all[parts[1]]
			if provide == nil {
				given.Section(report).Warn(key, "has a placeholder for no provider of the worker's config.providers, and is used literally")
				return text
			}
			provided, err := provide(parts[2], parts[3])
			failed = failed || err != nil
			if err != nil {
				given.Section(report).Fail(key, "%s has no value: %w", text, err)
			}
			if secret := strings.TrimSpace(provided); len(secret) >= shortestSecret {
				r.placeholders[secret] = text
			}
			r.provided[key] = !failed
			return provided
		})
	}
	return r
}

// Unresolved returns, in order, the keys that have a placeholder whose alias names no provider.
func (all Providers) Unresolved(given properties.Set) (keys []string) {
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if slices.ContainsFunc(placeholder.FindAllStringSubmatch(given[key], -1), func(parts []string) bool { return all[parts[1]] == nil }) {
			keys = append(keys, key)
		}
	}
	return keys
}

// Redact replaces each provided value in a text with its placeholder.
func (r Resolved) Redact(text string) string {
	var pairs []string
	for _, secret := range slices.SortedFunc(maps.Keys(r.placeholders), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		pairs = append(pairs, secret, r.placeholders[secret])
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// quoted matches a value that a message quotes. The message may have truncated, split or escaped it, so Redact would
// miss it.
var quoted = regexp.MustCompile("\"(?:[^\"\\\\]|\\\\.)*\"|`[^`]*`")

// RedactReport removes provided values from a report.
func (r Resolved) RedactReport(report *properties.Report) {
	for _, problems := range [][]properties.Problem{report.Errors, report.Warnings} {
		for i, p := range problems {
			redact := func(text string) string {
				if r.provided[p.Key] {
					text = quoted.ReplaceAllString(text, "(what the provider gave)")
				}
				return r.Redact(text)
			}
			problems[i].Cause, problems[i].Fix = redact(p.Cause), redact(p.Fix)
		}
	}
}
