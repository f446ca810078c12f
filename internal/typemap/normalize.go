package typemap

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strconv"
	"unicode"
	"unicode/utf16"

	"github.com/go-faster/jx"

	"github.com/tailrace-cdc/tailrace/schemas"
)

// maxDepth is far beyond any document that is meant to be queried.
const maxDepth = 200

var errTooDeep = errors.New("nested too deep")

// A normalizer rewrites the JSON documents that Snowflake would reject or round, and leaves the others as they are.
type normalizer struct {
	in      jx.Decoder
	out     []byte
	members []member // of the open objects
	changed bool
}

// A member locates one member of an object in out, including the comma after it.
type member struct{ start, keyEnd, end int }

// normalize returns a document in a form that Snowflake parses exactly. Of several members with the same key it keeps
// the last, as Postgres's operators do, and it writes numbers exactly. A document that cannot be normalized becomes a
// JSON string.
func (n *normalizer) normalize(document []byte) []byte {
	n.in.ResetBytes(document)
	n.out, n.members, n.changed = n.out[:0], n.members[:0], false
	switch {
	case hasLoneSurrogate(document) || n.value(0) != nil:
		n.out = schemas.AppendPlainJSONString(n.out[:0], document)
	case !n.changed:
		return document
	}
	return n.out
}

func (n *normalizer) value(depth int) error {
	kind := n.in.Next()
	switch {
	case depth > maxDepth:
		return errTooDeep
	case kind == jx.Object:
		return n.object(depth)
	case kind == jx.Array:
		return n.array(depth)
	}
	raw, err := n.in.Raw()
	raw = bytes.TrimSpace(raw)
	if kind != jx.Number {
		n.out = append(n.out, raw...)
		return err
	}
	start := len(n.out)
	n.out = appendNumber(n.out, raw)
	n.changed = n.changed || !bytes.Equal(n.out[start:], raw)
	return err
}

func (n *normalizer) array(depth int) error {
	n.out = append(n.out, '[')
	elements, err := n.in.ArrIter()
	for err == nil && elements.Next() {
		err = n.value(depth + 1)
		n.out = append(n.out, ',')
	}
	n.close(']')
	return cmp.Or(err, elements.Err())
}

func (n *normalizer) object(depth int) error {
	n.out = append(n.out, '{')
	outer := len(n.members)
	fields, err := n.in.ObjIter()
	for err == nil && fields.Next() {
		start := len(n.out)
		n.out = append(schemas.AppendPlainJSONString(n.out, fields.Key()), ':')
		keyEnd := len(n.out)
		err = n.value(depth + 1)
		n.out = append(n.out, ',')
		n.members = append(n.members, member{start, keyEnd, len(n.out)})
	}
	n.dropRepeats(n.members[outer:])
	n.members = n.members[:outer]
	n.close('}')
	return cmp.Or(err, fields.Err())
}

func (n *normalizer) close(bracket byte) {
	n.out = append(bytes.TrimSuffix(n.out, []byte(",")), bracket)
}

// dropRepeats keeps only the last member with each key. The members must be the last thing in out.
func (n *normalizer) dropRepeats(members []member) {
	if len(members) < 2 {
		return
	}
	start := members[0].start
	byKey := func(a, b member) int { return bytes.Compare(n.out[a.start:a.keyEnd], n.out[b.start:b.keyEnd]) }
	slices.SortFunc(members, func(a, b member) int { return cmp.Or(byKey(a, b), b.start-a.start) })
	kept := slices.CompactFunc(members, func(a, b member) bool { return byKey(a, b) == 0 })
	if len(kept) == len(members) {
		return
	}
	slices.SortFunc(kept, func(a, b member) int { return a.start - b.start })
	all := n.out
	n.out, n.changed = n.out[:start], true
	for _, one := range kept {
		n.out = append(n.out, all[one.start:one.end]...)
	}
}

// hasLoneSurrogate reports whether a document has an escape that stands for no character. Postgres's json type accepts
// such escapes.
func hasLoneSurrogate(document []byte) bool {
	// next consumes the escape at the start of the document, and returns its UTF-16 unit, or 0 if it is not a \u
	// escape.
	next := func() rune {
		if len(document) < 6 || document[0] != '\\' || document[1] != 'u' {
			document = document[min(2, len(document)):]
			return 0
		}
		unit, _ := strconv.ParseUint(string(document[2:6]), 16, 16)
		document = document[6:]
		return rune(unit)
	}
	for {
		escape := bytes.IndexByte(document, '\\')
		if escape < 0 {
			return false
		}
		document = document[escape:]
		if unit := next(); utf16.IsSurrogate(unit) && utf16.DecodeRune(unit, next()) == unicode.ReplacementChar {
			return true
		}
	}
}
