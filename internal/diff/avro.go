package diff

import (
	"errors"
	"fmt"
	"strings"

	"github.com/go-faster/jx"
	"github.com/linkedin/goavro/v2"

	"github.com/tailrace-cdc/tailrace/internal/ui/humanize"
)

const maxAvroDepth = 200

var avroPrimitives = func() map[string]*goavro.Codec {
	codecs := map[string]*goavro.Codec{}
	for _, name := range []string{"null", "boolean", "int", "long", "float", "double", "bytes", "string"} {
		codecs[name], _ = goavro.NewCodec(`"` + name + `"`)
	}
	return codecs
}()

// An avroSchema decodes Avro data into nodes. It uses goavro only for the primitives, because goavro's records and maps
// keep neither their order nor their bytes.
type avroSchema struct {
	masked *schema
	root   avroType
	named  map[string]avroType // by full name
	// unusable says why the schema cannot decode anything, or is nil.
	unusable error
}

// An avroType is a part of a schema, and the namespace around it.
type avroType struct {
	*node
	namespace string
}

func (t avroType) inner(n *node) avroType { return avroType{n, t.namespace} }

func (t avroType) qualify(name string) string {
	if t.namespace == "" || strings.Contains(name, ".") {
		return name
	}
	return t.namespace + "." + name
}

// scope returns a named type inside its own namespace, and its full name.
func (t avroType) scope() (avroType, string) {
	if namespace := t.member("namespace"); namespace != nil {
		t.namespace = namespace.str()
	}
	name := t.qualify(t.member("name").str())
	t.namespace = name[:max(0, strings.LastIndexByte(name, '.'))]
	return t, name
}

func newAvroSchema(text string, masked *schema) *avroSchema {
	s := &avroSchema{masked: masked, root: avroType{node: parseBytes([]byte(text))}, named: map[string]avroType{}}
	s.define(s.root)
	return s
}

// define finds the named types, which data may reach first through a reference.
func (s *avroSchema) define(t avroType) {
	switch t.member("type").str() {
	case "record", "enum", "fixed":
		scoped, name := t.scope()
		s.named[name], t = t, scoped
	}
	for _, m := range t.members() {
		s.define(t.inner(m))
	}
}

func (s *avroSchema) decode(datum []byte) (*node, error) {
	if s.unusable != nil {
		return nil, s.unusable
	}
	if s.root.str() == "bytes" || s.root.member("type").str() == "bytes" {
		return parseBytes(datum), nil // Confluent writes bare bytes without a length.
	}
	r := avroReader{schema: s, rest: datum}
	root := r.value(s.root, 0)
	if r.err == nil && len(r.rest) > 0 {
		r.err = fmt.Errorf("%d bytes are left over", len(r.rest))
	}
	if r.err != nil {
		return nil, fmt.Errorf("it does not fit that schema: %s", humanize.Printable(shorten(r.err.Error(), 0)))
	}
	return root, nil
}

// An avroReader consumes one datum. After its first error it returns zeros.
type avroReader struct {
	schema *avroSchema
	rest   []byte
	err    error
}

func (r *avroReader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *avroReader) value(t avroType, depth int) *node {
	if t.node == nil || depth > maxAvroDepth {
		r.fail(errors.New("a type is missing or nested too deeply"))
	}
	if r.err != nil {
		return &node{}
	}
	start := r.rest
	n := r.content(t, depth+1)
	n.raw = start[:len(start)-len(r.rest)]
	return n
}

func (r *avroReader) content(t avroType, depth int) *node {
	if t.kind == array {
		return r.value(t.inner(r.choose(t.members())), depth)
	}
	if t.kind != object {
		if avroPrimitives[t.str()] != nil {
			return &node{text: avroText(r.primitive(t.str()))}
		}
		return r.value(r.schema.named[t.qualify(t.str())], depth)
	}
	switch t.member("type").str() {
	case "record":
		t, _ = t.scope()
		n := &node{kind: object}
		for _, field := range t.member("fields").members() {
			n.add(field.member("name").str(), r.value(t.inner(field.member("type")), depth))
		}
		return n
	case "array":
		return r.blocks(array, t.inner(t.member("items")), depth)
	case "map":
		return r.blocks(object, t.inner(t.member("values")), depth)
	case "enum":
		return &node{text: avroText(r.choose(t.member("symbols").members()).str())}
	case "fixed":
		return &node{text: avroText(r.take(t.member("size").integer()))}
	default:
		return r.value(t.inner(t.member("type")), depth)
	}
}

func (n *node) add(name string, child *node) {
	child.name = name
	n.children = append(n.children, child)
}

// blocks reads an array, or a map as an object.
func (r *avroReader) blocks(kind nodeKind, item avroType, depth int) *node {
	n := &node{kind: kind}
	for count := r.long(); count != 0; count = r.long() {
		if count < 0 {
			count = -count
			r.long() // the block's size
		}
		if count > int64(len(r.rest)) {
			r.fail(fmt.Errorf("a block claims %d items", count))
		}
		for ; count > 0 && r.err == nil; count-- {
			var key string
			if kind == object {
				key, _ = r.primitive("string").(string)
			}
			n.add(key, r.value(item, depth))
		}
	}
	return n
}

// choose reads the index of a union's branch, or of an enum's symbol.
func (r *avroReader) choose(among []*node) *node {
	i := r.long()
	if i < 0 || i >= int64(len(among)) {
		r.fail(fmt.Errorf("index %d is out of range", i))
		return nil
	}
	return among[i]
}

func (r *avroReader) take(size int64) (taken []byte) {
	if size < 0 || size > int64(len(r.rest)) {
		r.fail(errors.New("it ends early"))
		return nil
	}
	taken, r.rest = r.rest[:size], r.rest[size:]
	return taken
}

func (r *avroReader) long() int64 {
	i, _ := r.primitive("long").(int64)
	return i
}

func (r *avroReader) primitive(name string) any {
	if r.err != nil {
		return nil
	}
	value, rest, err := avroPrimitives[name].NativeFromBinary(r.rest)
	if err != nil {
		r.fail(err)
		return nil
	}
	r.take(int64(len(r.rest) - len(rest)))
	return value
}

func avroText(value any) string {
	switch value := value.(type) {
	case nil:
		return "null"
	case []byte:
		return fmt.Sprintf("0x%x", value)
	case string:
		var e jx.Encoder
		e.Str(value)
		return e.String()
	default:
		return fmt.Sprint(value)
	}
}
