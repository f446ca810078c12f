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

// Values is a Section that has been checked against its definitions. Where a
// value is wrong, the report says so and the getters return the default.
// Asking for a name that has no definition is a bug, and panics.
type Values struct {
	Section
	defs  Definitions
	given map[string]string // by current spelling
}

// Read checks the section. Keys that have no definition are accepted, as
// Connect accepts them, with a warning if one looks like a slip.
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
				s.Warn(name, "is not a known key, and is ignored; did you mean %s?", s.Key(near))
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

func (v Values) acceptAlias(d *Definition, alias, raw string) {
	if current, _ := v.Raw(d.Name); strings.TrimSpace(current) != "" {
		v.Warn(alias, "is the old spelling of %s, which is set too and takes its place", v.Key(d.Name)).WithFix("remove the old one")
		return
	}
	if d.Support != Rejected {
		v.Warn(alias, "is an old spelling, and is honoured").WithFix("rename it to %s", v.Key(d.Name))
	}
	v.accept(d, d.Name, alias, raw)
}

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
		// An empty text overrides a default. An empty number or choice is one left out.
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

// nearest returns the defined name that another is a slip away from, or "".
func (defs Definitions) nearest(name string) (near string) {
	name = strings.ToLower(strings.NewReplacer("_", ".", "-", ".").Replace(strings.TrimSpace(name)))
	name = number.ReplaceAllString(name, ".*.")
	least := min(3, len(name)/5+1)
	for _, d := range defs {
		for _, known := range append([]string{d.Name}, d.Aliases...) {
			given, limit := name, least
			if stem, family := strings.CutSuffix(known, ".*"); family { // only its start can be told from a slip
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

// Text returns a value, trimmed. A choice is spelt as its definition spells it.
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

// Bool returns a Bool.
func (v Values) Bool(name string) bool { return v.Text(name) == "true" }

// Int returns an Int, or 0 for one with no value and no default.
func (v Values) Int(name string) int {
	n, _ := strconv.Atoi(cmp.Or(v.Text(name), "0"))
	return n
}

// AtLeast is Int for a number that has a lower bound.
func (v Values) AtLeast(name string, least int) int {
	n := v.Int(name)
	if n < least {
		v.Fail(name, "is %d", n).WithFix("make it %d or more", least)
	}
	return max(n, least)
}

// Millis returns an Int that counts milliseconds.
func (v Values) Millis(name string) time.Duration { return v.MillisAtLeast(name, 0) }

// MillisAtLeast is Millis with the bound of AtLeast.
func (v Values) MillisAtLeast(name string, least int) time.Duration {
	const century = 100 * 365 * 24 * time.Hour // Java's Long.MAX_VALUE would overflow
	return time.Duration(min(int64(v.AtLeast(name, least)), century.Milliseconds())) * time.Millisecond
}

// List returns the items of a List, trimmed, without the empty ones.
func (v Values) List(name string) []string { return split(v.Text(name)) }

// Brokers returns a List of HOST:PORT, without the PLAINTEXT:// that Java's clients pass over.
func (v Values) Brokers(name string) []string {
	addresses := v.List(name)
	for i, address := range addresses {
		if _, rest, found := strings.Cut(address, "://"); found {
			addresses[i] = rest
		}
	}
	return addresses
}

// Family returns the names that were given of a family's, in order.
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
