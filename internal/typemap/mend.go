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

// A mender rewrites the JSON documents that need it, and leaves the rest as they are.
type mender struct {
	in      jx.Decoder
	out     []byte
	members []member // of the open objects
	changed bool
}

// A member is where one lies in out, with the comma after it.
type member struct{ start, keyEnd, end int }

// mend keeps the last of members with one key, as Postgres's operators do, and
// spells numbers exactly. A document that cannot be mended becomes a string.
func (m *mender) mend(document []byte) []byte {
	m.in.ResetBytes(document)
	m.out, m.members, m.changed = m.out[:0], m.members[:0], false
	switch {
	case hasLoneSurrogate(document) || m.value(0) != nil:
		m.out = schemas.AppendPlainJSONString(m.out[:0], document)
	case !m.changed:
		return document
	}
	return m.out
}

func (m *mender) value(depth int) error {
	kind := m.in.Next()
	switch {
	case depth > maxDepth:
		return errTooDeep
	case kind == jx.Object:
		return m.object(depth)
	case kind == jx.Array:
		return m.array(depth)
	}
	raw, err := m.in.Raw()
	raw = bytes.TrimSpace(raw)
	if kind != jx.Number {
		m.out = append(m.out, raw...)
		return err
	}
	start := len(m.out)
	m.out = appendNumber(m.out, raw)
	m.changed = m.changed || !bytes.Equal(m.out[start:], raw)
	return err
}

func (m *mender) array(depth int) error {
	m.out = append(m.out, '[')
	elements, err := m.in.ArrIter()
	for err == nil && elements.Next() {
		err = m.value(depth + 1)
		m.out = append(m.out, ',')
	}
	m.close(']')
	return cmp.Or(err, elements.Err())
}

func (m *mender) object(depth int) error {
	m.out = append(m.out, '{')
	outer := len(m.members)
	fields, err := m.in.ObjIter()
	for err == nil && fields.Next() {
		start := len(m.out)
		m.out = append(schemas.AppendPlainJSONString(m.out, fields.Key()), ':')
		keyEnd := len(m.out)
		err = m.value(depth + 1)
		m.out = append(m.out, ',')
		m.members = append(m.members, member{start, keyEnd, len(m.out)})
	}
	m.dropRepeats(m.members[outer:])
	m.members = m.members[:outer]
	m.close('}')
	return cmp.Or(err, fields.Err())
}

func (m *mender) close(bracket byte) { m.out = append(bytes.TrimSuffix(m.out, []byte(",")), bracket) }

// dropRepeats takes the members that end out.
func (m *mender) dropRepeats(members []member) {
	if len(members) < 2 {
		return
	}
	start := members[0].start
	byKey := func(a, b member) int { return bytes.Compare(m.out[a.start:a.keyEnd], m.out[b.start:b.keyEnd]) }
	slices.SortFunc(members, func(a, b member) int { return cmp.Or(byKey(a, b), b.start-a.start) })
	kept := slices.CompactFunc(members, func(a, b member) bool { return byKey(a, b) == 0 })
	if len(kept) == len(members) {
		return
	}
	slices.SortFunc(kept, func(a, b member) int { return a.start - b.start })
	all := m.out
	m.out, m.changed = m.out[:start], true
	for _, one := range kept {
		m.out = append(m.out, all[one.start:one.end]...)
	}
}

// hasLoneSurrogate finds an escape that stands for no character. Postgres's json type admits them.
func hasLoneSurrogate(document []byte) bool {
	next := func() rune { // the unit that the document starts with an escape of, or 0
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
