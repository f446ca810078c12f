package properties

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Set is a config as its file has it.
type Set map[string]string

// Report gathers all that is wrong with a config, so that one attempt shows it.
type Report struct {
	Errors, Warnings []Problem
	// Uses, unless it is nil, learns what becomes of each key.
	Uses Uses
}

// Problem is a remark about one key.
type Problem struct{ Key, Message string }

func (p Problem) String() string { return withoutSalt(p.Key) + ": " + p.Message }

var salt = regexp.MustCompile(`(?is)(\.salt\.).*`)

// withoutSalt makes a key fit to be shown. That of a hashing mask ends in its secret.
func withoutSalt(key string) string { return salt.ReplaceAllString(key, "${1}SALT") }

// Err returns the errors as one, or nil.
func (r *Report) Err() error {
	lines := make([]string, len(r.Errors))
	for i, p := range r.Errors {
		lines[i] = p.String()
	}
	switch len(lines) {
	case 0:
		return nil
	case 1:
		return errors.New(lines[0])
	default:
		return fmt.Errorf("%d settings cannot be used:\n  %s", len(lines), strings.Join(lines, "\n  "))
	}
}

// Section is the part of a Set under one prefix, such as transforms.route.
type Section struct {
	set    Set
	prefix string
	report *Report
}

// Section returns the whole Set, with the report that its problems go to.
func (s Set) Section(report *Report) Section { return Section{set: s, report: report} }

// Under returns the section of the keys that start with name and a dot.
func (s Section) Under(name string) Section {
	s.prefix += name + "."
	return s
}

// Key returns the full key of a name in the section.
func (s Section) Key(name string) string { return s.prefix + name }

// Raw returns a value just as it was given.
func (s Section) Raw(name string) (value string, given bool) {
	value, given = s.set[s.Key(name)]
	return value, given
}

// Names returns the section's keys without its prefix, in order.
func (s Section) Names() (names []string) {
	for _, key := range slices.Sorted(maps.Keys(s.set)) {
		if name, ok := strings.CutPrefix(key, s.prefix); ok {
			names = append(names, name)
		}
	}
	return names
}

// Fail reports an error. The message gives the cause and the remedy.
func (s Section) Fail(name, format string, args ...any) {
	s.report.Errors = s.add(s.report.Errors, name, fmt.Sprintf(format, args...))
}

// Warn reports something that does not keep the config from running.
func (s Section) Warn(name, format string, args ...any) {
	s.report.Warnings = s.add(s.report.Warnings, name, fmt.Sprintf(format, args...))
}

// add keeps to one problem a key, since later ones tend to follow from the first.
func (s Section) add(problems []Problem, name, message string) []Problem {
	if slices.ContainsFunc(problems, func(p Problem) bool { return p.Key == s.Key(name) }) {
		return problems
	}
	return append(problems, Problem{s.Key(name), message})
}
