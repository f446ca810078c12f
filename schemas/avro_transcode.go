package schemas

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/go-faster/jx"
)

// An AvroTranscoder turns a payload of Connect's JSON converter into what Avro.Append writes for the payload's value,
// with KeepNulls. It is several times as fast as ParseJSON and Append, because it builds a value only for the rarer
// types. A struct must have all its members, in the schema's order. It is not safe for concurrent use.
type AvroTranscoder struct {
	root    transcoder
	json    jx.Decoder
	decoded []byte
}

// A transcoder appends the Avro of the JSON value that is next.
type transcoder func(dst []byte) ([]byte, error)

// NewAvroTranscoder compiles a transcoder for the schema of a struct.
func NewAvroTranscoder(s *Schema) (_ *AvroTranscoder, err error) {
	t := &AvroTranscoder{}
	if t.root, err = t.compile(s); err != nil {
		return nil, err
	}
	return t, nil
}

// Append appends the Avro of a payload.
func (t *AvroTranscoder) Append(dst, payload []byte) ([]byte, error) {
	t.json.ResetBytes(payload)
	return t.root(dst)
}

func (t *AvroTranscoder) compile(s *Schema) (transcoder, error) {
	present, err := t.compilePresent(s)
	if err != nil {
		return nil, err
	}
	null := nullBranch(s)
	return func(dst []byte) ([]byte, error) {
		switch isNull := t.json.Next() == jx.Null; {
		case isNull && !s.Optional:
			return dst, errRequired
		case isNull:
			return binary.AppendVarint(dst, null), t.json.Null()
		case s.Optional:
			dst = binary.AppendVarint(dst, 1-null)
		}
		return present(dst)
	}, nil
}

// compilePresent returns the transcoder of the values that are not null.
func (t *AvroTranscoder) compilePresent(s *Schema) (transcoder, error) {
	switch s.Type {
	case TypeStruct:
		return t.compileStruct(s)
	case TypeInt16:
		return transcodeInteger[int16](&t.json), nil
	case TypeInt32:
		return transcodeInteger[int32](&t.json), nil
	case TypeInt64:
		return transcodeInteger[int64](&t.json), nil
	case TypeString:
		return func(dst []byte) (_ []byte, err error) {
			if t.decoded, err = t.json.StrAppend(t.decoded[:0]); err == nil && !utf8.Valid(t.decoded) { // An AvroReader would reject it.
				err = errors.New("is not UTF-8")
			}
			return appendSized(dst, t.decoded), err
		}, nil
	case TypeBytes:
		return func(dst []byte) ([]byte, error) {
			text, err := t.json.StrBytes()
			if err == nil {
				t.decoded, err = base64.StdEncoding.AppendDecode(t.decoded[:0], text)
			}
			return appendSized(dst, t.decoded), err
		}, nil
	}
	required := *s
	required.Optional = false
	avro, err := CompileAvro(&required, AvroOptions{KeepNulls: true})
	return func(dst []byte) ([]byte, error) {
		v, err := parseValue(&t.json, s)
		if err != nil {
			return dst, err
		}
		return avro.Append(dst, v)
	}, err
}

func (t *AvroTranscoder) compileStruct(s *Schema) (_ transcoder, err error) {
	fields := make([]transcoder, len(s.Fields))
	for i, f := range s.Fields {
		if fields[i], err = t.compile(f.Schema); err != nil {
			return nil, inField(f.Name, err)
		}
	}
	return func(dst []byte) ([]byte, error) {
		members, err := t.json.ObjIter()
		if err != nil {
			return dst, err
		}
		for i, f := range s.Fields {
			if !members.Next() || string(members.Key()) != f.Name {
				return dst, inField(f.Name, errors.New("is missing, or out of order"))
			}
			if dst, err = fields[i](dst); err != nil {
				return dst, inField(f.Name, err)
			}
		}
		if members.Next() {
			return dst, fmt.Errorf("has the member %q, which is not in the schema", members.Key())
		}
		return dst, members.Err()
	}, nil
}

func transcodeInteger[T int16 | int32 | int64](d *jx.Decoder) transcoder {
	return func(dst []byte) ([]byte, error) {
		n, err := d.Int64()
		if int64(T(n)) != n {
			err = errOutOfRange
		}
		return binary.AppendVarint(dst, n), err
	}
}
