package envelope

import (
	"bytes"

	"github.com/tailrace-cdc/tailrace/internal/java"
	"github.com/tailrace-cdc/tailrace/internal/pgarray"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// hstoreCodec writes an hstore as a JSON object, or as a string that holds the object.
func (s *Style) hstoreCodec() codec {
	absent := "{" + quote(s.placeholder()) + ":" + quote(s.placeholder()) + "}"
	if s.Hstore == "map" {
		w := &hstoreWriter{quote: schemas.AppendJSONString}
		c := codec{schema: mapSchema(schemas.TypeString, schemas.TypeString), absent: absent, zero: "{}"}
		c.schema.Value.Optional = true
		c.encode = func(dst, text []byte) ([]byte, fidelity) { return w.appendObject(dst, text), mapped }
		return c
	}
	w := &hstoreWriter{quote: schemas.AppendPlainJSONString}
	var object []byte
	return codec{
		schema: logical(schemas.TypeString, "data.Json"), absent: quote(absent), zero: `"{}"`,
		encode: func(dst, text []byte) ([]byte, fidelity) {
			object = w.appendObject(object[:0], text)
			return schemas.AppendJSONString(dst, object), mapped
		},
	}
}

type hstoreWriter struct {
	quote            func(dst, text []byte) []byte
	members          []member
	fields, unquoted []byte
}

// A member is the JSON of one entry of a map that Debezium holds in a Java HashMap.
type member struct {
	hash int32
	json []byte
}

func (w *hstoreWriter) appendObject(dst, text []byte) []byte {
	w.members, w.fields = w.members[:0], w.fields[:0]
	for ; len(text) > 0; text = bytes.TrimPrefix(text, []byte(", ")) {
		start := len(w.fields)
		w.unquoted, text = pgarray.Unquote(w.unquoted[:0], text[1:])
		hash := java.StringHash(string(w.unquoted))
		w.fields = append(w.quote(w.fields, w.unquoted), ':')
		var quoted bool
		if text, quoted = bytes.CutPrefix(text, []byte(`=>"`)); quoted {
			w.unquoted, text = pgarray.Unquote(w.unquoted[:0], text)
			w.fields = w.quote(w.fields, w.unquoted)
		} else {
			w.fields, text = append(w.fields, "null"...), bytes.TrimPrefix(text, []byte("=>NULL"))
		}
		w.members = append(w.members, member{hash, w.fields[start:]})
	}
	return append(appendMembers(append(dst, '{'), w.members, 16), '}')
}

// appendMembers appends the members in the order of a Java HashMap that started with the given number of buckets.
func appendMembers(dst []byte, members []member, buckets int) []byte {
	java.BucketOrder(members, buckets, func(m member) int32 { return m.hash })
	for i, m := range members {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(dst, m.json...)
	}
	return dst
}
