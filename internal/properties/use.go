package properties

import (
	"maps"
	"slices"
	"strings"
)

// Uses has what became of each key that was read.
type Uses map[string]use

type use struct {
	definition *Definition // nil if there is none
	depth      int         // of the section that was read
}

// use notes a definition of a name, or the lack of one. A key is read once for each section
// that it is in. The innermost has the say, but one that lacks it overrules only a family.
func (s Section) use(name string, d *Definition) {
	if s.report.Uses == nil {
		return
	}
	before := s.report.Uses[s.Key(name)]
	if before.definition == nil || d != nil || (len(s.prefix) > before.depth && strings.HasSuffix(before.definition.Name, "*")) {
		s.report.Uses[s.Key(name)] = use{d, len(s.prefix)}
	}
}

// AdoptUses takes over the uses of a Set that has the section's names for keys.
func (s Section) AdoptUses(uses Uses) {
	for name, u := range uses {
		s.use(name, u.definition)
	}
}

// Ignored returns the keys of a Set that have no effect, and of which the report says nothing else.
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
