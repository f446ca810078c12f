package diff

import (
	"strconv"
	"strings"

	"github.com/go-faster/jx"
)

type nodeKind int

const (
	scalar nodeKind = iota
	object
	array
	opaque // a string or bytes in no known format
	null   // no bytes at all, as in a tombstone
)

// A node is a value as it was written, with its members in their order and its scalars as text. The methods that only
// read accept a nil node, which stands for an absent value.
type node struct {
	name string // as a member of an object
	kind nodeKind
	// raw is a slice of the parent's raw. Its capacity is not clipped, since appendMasked derives the offset from it.
	raw []byte
	// text is a scalar's JSON. Once the node is masked, text takes the place of raw.
	text   string
	masked bool
	// unparsed is set until the children of a JSON node are needed. Most rows are equal, and never need theirs.
	unparsed bool
	children []*node
}

// parseBytes returns a JSON node if the bytes are valid JSON, and otherwise an opaque or a null node.
func parseBytes(raw []byte) *node {
	switch {
	case raw == nil:
		return &node{kind: null, text: "(null)"}
	case jx.Valid(raw):
		return jsonNode("", raw)
	default:
		return &node{kind: opaque, raw: raw, text: string(raw)}
	}
}

func jsonNode(name string, raw []byte) *node {
	switch jx.Raw(raw).Type() {
	case jx.Object:
		return &node{name: name, kind: object, raw: raw, unparsed: true}
	case jx.Array:
		return &node{name: name, kind: array, raw: raw, unparsed: true}
	default:
		return &node{name: name, raw: raw, text: string(raw)}
	}
}

// members returns an object's members, or an array's elements.
func (n *node) members() []*node {
	if n == nil {
		return nil
	}
	if n.unparsed {
		n.unparsed = false
		add := func(d *jx.Decoder, name string) error {
			d.Next() // skips white space
			raw, err := d.Raw()
			n.children = append(n.children, jsonNode(name, raw))
			return err
		}
		// Neither can fail, since parseBytes has validated the whole.
		if d := jx.DecodeBytes(n.raw); n.kind == object {
			_ = d.Obj(add)
		} else {
			_ = d.Arr(func(d *jx.Decoder) error { return add(d, "") })
		}
	}
	return n.children
}

func (n *node) member(name string) *node {
	for _, m := range n.members() {
		if m.name == name {
			return m
		}
	}
	return nil
}

// names lists an object's members.
func (n *node) names() string {
	var names []string
	for _, m := range n.members() {
		names = append(names, m.name)
	}
	return strings.Join(names, ",")
}

// str returns a scalar without its quotes.
func (n *node) str() string {
	if n == nil {
		return ""
	}
	if n.kind == scalar && strings.HasPrefix(n.text, `"`) {
		if s, err := jx.DecodeStr(n.text).Str(); err == nil {
			return s
		}
	}
	return n.text
}

// integer returns the node's value as an integer, or 0 if it is not an integer.
func (n *node) integer() int64 {
	i, _ := strconv.ParseInt(n.str(), 10, 64)
	return i
}

// mask replaces the node with a text, both for comparing and for printing.
func (n *node) mask(text string) {
	if n != nil {
		*n = node{name: n.name, raw: n.raw, text: text, masked: true}
	}
}

// appendMasked appends the node's bytes, with every mask in its place.
func (n *node) appendMasked(dst []byte) []byte {
	if n.masked {
		return append(dst, n.text...)
	}
	done := 0
	for _, child := range n.children {
		start := cap(n.raw) - cap(child.raw)
		dst = child.appendMasked(append(dst, n.raw[done:start]...))
		done = start + len(child.raw)
	}
	return append(dst, n.raw[done:]...)
}

func (n *node) String() string {
	switch {
	case n == nil:
		return "(absent)"
	case n.kind == opaque && n.text == "":
		return "(empty)"
	case n.unparsed:
		return string(n.raw)
	case n.kind != object && n.kind != array:
		return n.text
	}
	parts := make([]string, len(n.children))
	for i, child := range n.children {
		parts[i] = child.String()
		if n.kind == object {
			parts[i] = strconv.Quote(child.name) + ":" + parts[i]
		}
	}
	if n.kind == object {
		return "{" + strings.Join(parts, ",") + "}"
	}
	return "[" + strings.Join(parts, ",") + "]"
}
