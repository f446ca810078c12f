package properties

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
)

// Values is a Section that has been validated against its definitions. A wrong value is recorded in the report, and the
// getters return the default in its place. Asking for a name that has no definition is a bug, and panics.
type Values struct {
	Section
	defs  Definitions
	given map[string]string // by current name, even if an alias was given
}

// Read validates the section. As in Connect, keys that have no definition are accepted, with a warning if one looks
// like a typo.
func (s Section) Read(defs Definitions) Values {
	v := Values{Section: s, defs: defs, given: map[string]string{}}
	for _, name := range s.Names() {
		raw, _ := s.Raw(name)
		if d := defs.find(name); d != nil {
			s.use(name, d)
			v.accept(d, name, name, raw)
		} else if i := slices.IndexFunc(defs, func(d Definition) bool { return slices.Contains(d.Aliases, name) }); i >= 0 {
			s.use(name, &defs[i])
			v.acceptAlias(&defs[i], name, raw)
		} else {
			s.use(name, nil)
			if near := defs.nearest(name); near != "" {
				s.Warn(name, "is not a known key, and is ignored").WithFix("did you mean %s?", s.Key(near))
			}
		}
	}
	for _, d := range defs {
		if d.Required && v.given[d.Name] == "" {
			s.Fail(d.Name, "is required").WithFix("set it")
		}
	}
	return v
}

// acceptAlias accepts a value under an older name, unless the current name is set too.
func (v Values) acceptAlias(d *Definition, alias, raw string) {
	if current, _ := v.Raw(d.Name); strings.TrimSpace(current) != "" {
		v.Warn(alias, "is the old spelling of %s, which is set too and takes its place", v.Key(d.Name)).WithFix("remove the old one")
		return
	}
	if d.Support != Rejected {
		v.Warn(alias, "is an old spelling, and is still supported").WithFix("rename it to %s", v.Key(d.Name))
	}
	v.accept(d, d.Name, alias, raw)
}

// accept validates a value and stores it under name. Problems are reported under givenName, which may be an alias.
func (v Values) accept(d *Definition, name, givenName, value string) {
	if d.Kind != Secret {
		value = strings.TrimSpace(value)
	}
	items := []string{value}
	if d.Kind == List {
		items = split(value)
	}
	switch {
	case d.Support == Ignored:
		return
	case value == "":
		// An empty text overrides the default. An empty number, boolean or choice counts as not given.
		if _, taken := v.given[name]; !taken && d.Kind != Bool && d.Kind != Int && (d.Choices == nil || d.Kind == List) {
			v.given[name] = ""
		}
		return
	case d.Support == Rejected && !strings.EqualFold(value, d.Default):
		v.Fail(givenName, "is not supported").WithFix("%s", d.Note)
		return
	case d.Kind == Bool:
		if value = strings.ToLower(value); value != "true" && value != "false" {
			v.Fail(givenName, "is %.80q", value).WithFix("write true or false")
			return
		}
	case d.Kind == Int:
		if _, err := strconv.ParseInt(value, 10, 64); err != nil {
			v.Fail(givenName, "is %.80q", value).WithFix("write a whole number")
			return
		}
	case d.Choices != nil:
		for i, item := range items {
			same := func(choice string) bool { return strings.EqualFold(choice, item) }
			switch n := slices.IndexFunc(d.Choices, same); {
			case n >= 0:
				items[i] = d.Choices[n]
				continue
			case slices.ContainsFunc(d.Unsupported, same):
				v.Fail(givenName, "%s is not supported", item).WithFix("%s", d.Note)
			default:
				v.Fail(givenName, "%.200q is not supported", item).WithFix("choose from %s", strings.Join(d.Choices, ", "))
			}
			return
		}
		value = strings.Join(items, ",")
	}
	v.given[name] = value
}

var number = regexp.MustCompile(`\.\d+\.`)

// nearest returns the defined name of which a name is probably a typo, or "".
func (defs Definitions) nearest(name string) (near string) {
	name = strings.ToLower(strings.NewReplacer("_", ".", "-", ".").Replace(strings.TrimSpace(name)))
	name = number.ReplaceAllString(name, ".*.")
	least := min(3, len(name)/5+1)
	for _, d := range defs {
		for _, known := range append([]string{d.Name}, d.Aliases...) {
			given, limit := name, least
			if stem, family := strings.CutSuffix(known, ".*"); family { // Only the fixed start of a family can have a typo.
				parts := strings.Split(name, ".")
				if depth := strings.Count(stem, ".") + 1; len(parts) > depth && d.Support != Ignored {
					given, known, limit = strings.Join(parts[:depth], "."), stem, min(least, len(stem)/5+1)
				} else {
					continue
				}
			}
			if len(given) > len(known)+limit || d.Support == Rejected {
				continue
			}
			if distance := levenshtein.ComputeDistance(given, strings.ToLower(known)); distance < limit {
				near, least = d.Name, distance
			}
		}
	}
	return near
}

// Has reports whether a property was given, even as an empty text.
func (v Values) Has(name string) bool {
	_, given := v.given[name]
	return given
}

// Text returns a value, or its default. A choice is returned in the case that its definition uses.
func (v Values) Text(name string) string {
	d := v.defs.find(name)
	if d == nil {
		panic("property " + name + " has no definition")
	}
	if value, given := v.given[name]; given {
		return value
	}
	return d.Default
}

// Bool returns the value of a Bool property.
func (v Values) Bool(name string) bool { return v.Text(name) == "true" }

// Int returns the value of an Int property, or 0 if it has no value and no default.
func (v Values) Int(name string) int {
	n, _ := strconv.Atoi(cmp.Or(v.Text(name), "0"))
	return n
}

// AtLeast is like Int, but reports a value below least as an error, and returns least in its place.
func (v Values) AtLeast(name string, least int) int {
	n := v.Int(name)
	if n < least {
		v.Fail(name, "is %d", n).WithFix("make it %d or more", least)
	}
	return max(n, least)
}

// Millis returns an Int property that counts milliseconds, as a duration.
func (v Values) Millis(name string) time.Duration { return v.MillisAtLeast(name, 0) }

// MillisAtLeast is like Millis, with a lower bound as in AtLeast.
func (v Values) MillisAtLeast(name string, least int) time.Duration {
	const century = 100 * 365 * 24 * time.Hour // Java's Long.MAX_VALUE would overflow a Duration.
	return time.Duration(min(int64(v.AtLeast(name, least)), century.Milliseconds())) * time.Millisecond
}

// List returns the items of a List, trimmed, without the empty ones.
func (v Values) List(name string) []string { return split(v.Text(name)) }

// Brokers returns a List of HOST:PORT addresses. It removes a prefix such as PLAINTEXT://, which Java's clients ignore.
func (v Values) Brokers(name string) []string {
	addresses := v.List(name)
	for i, address := range addresses {
		if _, rest, found := strings.Cut(address, "://"); found {
			addresses[i] = rest
		}
	}
	return addresses
}

// Family returns, in order, the given names that belong to the family with this pattern.
func (v Values) Family(pattern string) []string {
	return slices.DeleteFunc(v.Names(), func(name string) bool { return !v.Has(name) || v.defs.find(name).Name != pattern })
}

func split(list string) (items []string) {
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}
