package diff

import (
	"fmt"
	"slices"
	"strings"
)

// A mismatch is one way in which two records' contents differ.
type mismatch struct {
	what   string
	values [2]string
}

type mismatches []mismatch

// contrast returns at least one mismatch for two contents whose digests differ.
func contrast(a, b *content) (found mismatches) {
	found.documents("key", a.key, b.key)
	found.documents("value", a.value, b.value)
	align(&found, "the order of headers differs", a.headers, b.headers, func(h header) string { return h.name }, func(name string, a, b header) {
		found.documents("header "+name, a.document, b.document)
	})
	return found
}

func (m *mismatches) add(what, a, b string) { *m = append(*m, mismatch{what, [2]string{a, b}}) }

func (m *mismatches) documents(path string, a, b document) {
	before := len(*m)
	m.nodes(path, a.body, b.body)
	if a.body == nil || b.body == nil {
		return
	}
	if a.schema == nil || b.schema == nil || a.schema.digest != b.schema.digest {
		m.nodes(path+" schema", a.schemaTree(), b.schemaTree())
	}
	if len(*m) > before || a.digest() == b.digest() {
		return
	}
	x, y := string(a.body.appendMasked(nil)), string(b.body.appendMasked(nil))
	if x == y {
		x, y = string(a.frame), string(b.frame)
	}
	if x == y && a.schema != nil {
		x, y = string(a.schema.tree.appendMasked(nil)), string(b.schema.tree.appendMasked(nil))
	}
	m.add(path+" has equal members, but its bytes differ", x, y)
}

func (m *mismatches) nodes(path string, a, b *node) {
	switch {
	case a == nil && b == nil:
	case a == nil || b == nil || a.kind != b.kind || a.text != b.text:
		m.add(path+" differs", a.String(), b.String())
	case a.kind == object:
		nameOf := func(n *node) string { return n.name }
		align(m, "the order of members in "+path+" differs", a.members(), b.members(), nameOf, func(name string, a, b *node) {
			m.nodes(path+"."+name, a, b)
		})
	case a.kind == array:
		x, y := a.members(), b.members()
		for i := range max(len(x), len(y)) {
			m.nodes(fmt.Sprintf("%s[%d]", path, i), first(x[min(i, len(x)):]), first(y[min(i, len(y)):]))
		}
	}
}

// align visits the items of two lists, paired by name, and passes the zero value for an item that one list lacks. It
// adds a mismatch if the items that both lists have are in different orders.
func align[T any](m *mismatches, reordered string, a, b []T, nameOf func(T) string, visit func(name string, a, b T)) {
	var absent T
	unvisited := map[string][]int{}
	for i, item := range b {
		unvisited[nameOf(item)] = append(unvisited[nameOf(item)], i)
	}
	var shared []int // indexes of b, in the order of a
	for _, item := range a {
		name, counterpart := nameOf(item), absent
		if at := unvisited[name]; len(at) > 0 {
			counterpart, shared, unvisited[name] = b[at[0]], append(shared, at[0]), at[1:]
		}
		visit(name, item, counterpart)
	}
	for i, item := range b {
		if slices.Contains(unvisited[nameOf(item)], i) {
			visit(nameOf(item), absent, item)
		}
	}
	if slices.IsSorted(shared) {
		return
	}
	list := func(indexes []int) string {
		names := make([]string, len(indexes))
		for i, index := range indexes {
			names[i] = nameOf(b[index])
		}
		return strings.Join(names, ", ")
	}
	m.add(reordered, list(shared), list(slices.Sorted(slices.Values(shared))))
}
