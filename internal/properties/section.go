package properties

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

// Set is a config's keys and values, as they were given.
type Set map[string]string

// Report collects every problem of a config, so that one attempt shows them all.
type Report struct {
	Errors, Warnings []Problem
	// Uses, unless it is nil, records which definition each key matched.
	Uses Uses
}

// Problem says what is wrong with one key. Its Fix may be empty.
type Problem struct{ Key, Cause, Fix string }

// WithFix says how to fix a problem that has just been reported.
func (p *Problem) WithFix(format string, args ...any) { p.Fix = fmt.Sprintf(format, args...) }

// Err returns the problem as an error that names the key.
func (p Problem) Err() error {
	return check.Error{Problem: withoutSalt(p.Key) + ": " + p.Cause, Fix: p.Fix}
}

func (p Problem) String() string { return p.Err().Error() }

var salt = regexp.MustCompile(`(?is)(\.salt\.).*`)

// withoutSalt makes a key safe to show. The key of a hashing mask ends in its secret salt.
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
		return r.Errors[0].Err()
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

// Fail reports an error, and formats its cause as fmt.Errorf does. The fix comes from a wrapped error, or from a call
// of WithFix on the result, which must be made before another problem is reported.
func (s Section) Fail(name, format string, args ...any) *Problem {
	return s.add(&s.report.Errors, name, fmt.Errorf(format, args...))
}

// Warn reports something that does not keep the config from running.
func (s Section) Warn(name, format string, args ...any) *Problem {
	return s.add(&s.report.Warnings, name, fmt.Errorf(format, args...))
}

// add records only the first problem of each key, since later ones tend to follow from it.
func (s Section) add(problems *[]Problem, name string, err error) *Problem {
	parts := check.Split(err)
	problem := Problem{Key: s.Key(name), Cause: parts.Problem, Fix: parts.Advice()}
	if slices.ContainsFunc(*problems, func(p Problem) bool { return p.Key == problem.Key }) {
		return &problem
	}
	*problems = append(*problems, problem)
	return &(*problems)[len(*problems)-1]
}
