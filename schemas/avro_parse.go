package schemas

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// AvroReader reads data of one Avro schema as Connect's values. It is safe for concurrent use.
type AvroReader struct{ root avroType }

// An avroType is a part of an Avro schema, with its Connect schema and its decoder.
type avroType struct {
	*Schema
	decode avroDecoder
	// label names the type among the branches of a union.
	label string
	// parts counts the types within a named type, each as often as it is used.
	parts int
}

// maxAvroParts bounds the size of a schema once its names are expanded. Without it, a few lines in which each type uses
// the previous type twice would take exponential time to walk.
const maxAvroParts = 1_000_000

// ParseAvro maps an Avro schema to a Connect schema as Confluent's converter does. An enum becomes a string, and a
// fixed becomes bytes. A recursive type is rejected.
func ParseAvro(text string) (*AvroReader, error) {
	tree, err := ParseJSON(nil, []byte(text))
	if err != nil {
		return nil, fmt.Errorf("it is not JSON: %w", err)
	}
	p := avroParser{named: map[string]avroType{}}
	root, err := p.parse(tree, "", 0)
	return &AvroReader{root}, err
}

// Schema returns the Connect schema of the values.
func (r *AvroReader) Schema() *Schema { return r.root.Schema }

// Read is the inverse of Avro.Append. The result shares no memory with the data.
func (r *AvroReader) Read(data []byte) (any, error) {
	if r.root.Type == TypeBytes && !r.root.Optional {
		return toLogical(r.root.Schema, append([]byte{}, data...))
	}
	in := avroInput{rest: data}
	v, err := r.root.decode(&in)
	if err == nil && len(in.rest) > 0 {
		err = fmt.Errorf("%d bytes are left over", len(in.rest))
	}
	return v, err
}

// ReadStart is Read for a record's schema that has only the first fields of the schema that the data was written with.
func (r *AvroReader) ReadStart(data []byte) (any, error) {
	return r.root.decode(&avroInput{rest: data})
}

type avroParser struct {
	named map[string]avroType // the types that have been parsed completely, by full name
	parts int
}

func (m Map) member(name string) any {
	if i := slices.IndexFunc(m, func(e Entry) bool { return e.Key == name }); i >= 0 {
		return m[i].Value
	}
	return nil
}

func member[T any](m Map, name string) T {
	v, _ := m.member(name).(T)
	return v
}

var avroPrimitives = map[string]Type{
	"boolean": TypeBoolean, "int": TypeInt32, "long": TypeInt64, "float": TypeFloat32, "double": TypeFloat64, "string": TypeString, "bytes": TypeBytes,
}

func (p *avroParser) parse(node any, namespace string, depth int) (avroType, error) {
	if depth > maxDepth {
		return avroType{}, errTooDeep
	}
	p.parts++
	if p.parts > maxAvroParts {
		return avroType{}, fmt.Errorf("has more than %d types when its names are written out", maxAvroParts)
	}
	switch node := node.(type) {
	case []any:
		return p.parseUnion(node, namespace, depth)
	case Map:
		return p.parseObject(node, namespace, depth)
	case string:
		if avroPrimitives[node] != "" {
			return p.parseObject(Map{{"type", node}}, namespace, depth)
		}
		for _, name := range []string{namespace + "." + node, node} {
			if t, defined := p.named[name]; defined {
				p.parts += t.parts
				return t, nil
			}
		}
		return avroType{}, fmt.Errorf("type %.80q is recursive, or is defined in another schema", node)
	default:
		return avroType{}, errors.New("a type is missing")
	}
}

func (p *avroParser) parseObject(node Map, namespace string, depth int) (t avroType, err error) {
	kind, name := member[string](node, "type"), member[string](node, "name")
	if own, given := node.member("namespace").(string); given {
		namespace = own
	}
	if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
		namespace = name[:dot]
	} else if name != "" {
		name = avroName{namespace, name}.String()
	}
	t.Schema, t.label = annotated(node), cmp.Or(name[strings.LastIndexByte(name, '.')+1:], kind)
	var element avroType
	partsBefore := p.parts
	switch kind {
	case "record":
		t.Type = TypeStruct
		if t.Name == "" && !strings.HasPrefix(name, confluentNamespace+".ConnectDefault") {
			t.Name = name
		}
		t.decode, err = p.parseFields(t.Schema, member[[]any](node, "fields"), namespace, depth)
	case "array":
		if element, err = p.parse(node.member("items"), namespace, depth+1); err != nil {
			return t, err
		}
		t.Type, t.Value, t.decode = TypeArray, element.Schema, decodeArray(element.decode)
		items := member[Map](node, "items")
		isEntry := element.Name == confluentNamespace+".MapEntry" || items.member("connect.internal.type") == "MapEntry"
		if len(element.Fields) == 2 && isEntry {
			t.Type, t.Key, t.Value, t.decode = TypeMap, element.Fields[0].Schema, element.Fields[1].Schema, decodeEntries(element.decode)
		}
	case "map":
		element, err = p.parse(node.member("values"), namespace, depth+1)
		t.Type, t.Key = TypeMap, &Schema{Type: TypeString}
		t.Value, t.decode = element.Schema, decodeMap(element.decode)
	case "enum":
		t.Type, t.decode = TypeString, decodeEnum(member[[]any](node, "symbols"))
	case "fixed":
		t.Type, t.decode = TypeBytes, decodeFixed(t.Schema, member[int64](node, "size"))
	default:
		if t.Type = avroPrimitives[kind]; t.Type == "" {
			return p.parse(node.member("type"), namespace, depth+1)
		}
		if narrow := Type(member[string](node, "connect.type")); t.Type == TypeInt32 && (narrow == TypeInt8 || narrow == TypeInt16) {
			t.Type = narrow
		}
		t.decode = decodePrimitive(t.Schema)
	}
	if err != nil {
		return t, err
	}
	t.Default = fromAvroDefault(t.Schema, node.member("connect.default"))
	if name != "" {
		t.parts = p.parts - partsBefore
		p.named[name] = t
	}
	return t, nil
}

// annotated returns a schema with all that a type's properties say.
func annotated(node Map) *Schema {
	s := &Schema{
		Name:    member[string](node, "connect.name"),
		Version: int(member[int64](node, "connect.version")),
		Doc:     member[string](node, "connect.doc"),
	}
	for _, e := range member[Map](node, "connect.parameters") {
		s.Parameters = append(s.Parameters, Parameter{fmt.Sprint(e.Key), fmt.Sprint(e.Value)})
	}
	for name, logical := range avroLogicalTypes {
		if s.Name == "" && node.member("logicalType") == logical {
			s.Name = name
		}
	}
	if s.Name == DecimalName && s.Parameter("scale") == "" {
		s.Parameters = append(s.Parameters,
			Parameter{"scale", fmt.Sprint(member[int64](node, "scale"))},
			Parameter{"connect.decimal.precision", fmt.Sprint(cmp.Or(member[int64](node, "precision"), 64))})
	}
	return s
}

func (p *avroParser) parseFields(s *Schema, nodes []any, namespace string, depth int) (avroDecoder, error) {
	var decoders []avroDecoder
	for _, node := range nodes {
		field, _ := node.(Map)
		name := member[string](field, "name")
		t, err := p.parse(field.member("type"), namespace, depth+1)
		if err != nil {
			return nil, inField(name, err)
		}
		if fallback := fromAvroDefault(t.Schema, field.member("default")); t.Default == nil && fallback != nil {
			t.Schema = new(*t.Schema)
			t.Default = fallback
		}
		s.Fields, decoders = append(s.Fields, Field{name, t.Schema}), append(decoders, t.decode)
	}
	return decodeStruct(s, decoders), s.checkParts()
}

// parseUnion parses a union. If it has several types besides null, it becomes a struct with a field for each.
func (p *avroParser) parseUnion(nodes []any, namespace string, depth int) (avroType, error) {
	union := &Schema{Type: TypeStruct, Name: confluentNamespace + ".Union"}
	branches := make([]avroDecoder, len(nodes)) // nil for the null
	for i, node := range nodes {
		if object, _ := node.(Map); node == "null" || object.member("type") == "null" {
			union.Optional = true
			continue
		}
		t, err := p.parse(node, namespace, depth+1)
		if err != nil {
			return t, err
		}
		optional := *t.Schema
		optional.Optional, branches[i] = true, t.decode
		union.Fields = append(union.Fields, Field{t.label, &optional})
	}
	if len(union.Fields) == 1 {
		only := union.Fields[0].Schema
		only.Optional = union.Optional
		return avroType{Schema: only, decode: decodeUnion(branches)}, nil
	}
	for i, field := 0, 0; i < len(branches); i++ {
		if branches[i] != nil {
			branches[i], field = decodeBranch(union, field, branches[i]), field+1
		}
	}
	return avroType{Schema: union, decode: decodeUnion(branches)}, union.checkParts()
}
