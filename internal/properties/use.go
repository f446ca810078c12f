package properties

import (
	"maps"
	"slices"
	"strings"
)

// Uses records, for each key that was read, the definition that it matched.
type Uses map[string]use

type use struct {
	definition *Definition // nil if there is none
	depth      int         // length of the prefix of the section that was read
}

// use records the definition of a name, which may be nil. A key is read once for each section that contains it. The
// innermost section decides, but a section that has no definition for the key overrides only a family's.
func (s Section) use(name string, d *Definition) {
	if s.report.Uses == nil {
		return
	}
	before := s.report.Uses[s.Key(name)]
	if before.definition == nil || d != nil || (len(s.prefix) > before.depth && strings.HasSuffix(before.definition.Name, "*")) {
		s.report.Uses[s.Key(name)] = use{d, len(s.prefix)}
	}
}

// AdoptUses copies the uses of another Set, whose keys are this section's names.
func (s Section) AdoptUses(uses Uses) {
	for name, u := range uses {
		s.use(name, u.definition)
	}
}

// Ignored returns the keys of a Set that have no effect and no other problem: those that are defined as Ignored, and
// those that are unknown.
func (r *Report) Ignored(given Set) (ignored, unknown []Problem) {
	for _, key := range slices.Sorted(maps.Keys(given)) {
		switch u, read := r.Uses[key]; {
		case !read || slices.ContainsFunc(slices.Concat(r.Errors, r.Warnings), func(p Problem) bool { return p.Key == key }):
		case u.definition == nil:
			unknown = append(unknown, Problem{key, "is not a known key, and is ignored", "remove it, or check its spelling"})
		case u.definition.Support == Ignored:
			ignored = append(ignored, Problem{Key: key, Cause: strings.TrimSpace("is accepted, and has no effect. " + u.definition.Note)})
		}
	}
	return ignored, unknown
}
