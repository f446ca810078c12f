package schemas

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

var avroTypes = map[Type]string{
	TypeBoolean: "boolean", TypeInt8: "int", TypeInt16: "int", TypeInt32: "int", TypeInt64: "long",
	TypeFloat32: "float", TypeFloat64: "double", TypeString: "string", TypeBytes: "bytes",
}

var avroLogicalTypes = map[string]string{
	DecimalName: "decimal", DateName: "date", TimeName: "time-millis", TimestampName: "timestamp-millis",
}

// An avroCompiler walks a Schema once. It writes the Avro schema's text and builds the encoder together, so that the
// two cannot disagree.
//
// A registry gives a new ID to a schema that differs in any property, so the text has exactly the members that
// Confluent's Java converter writes, in the same order.
type avroCompiler struct {
	AvroOptions
	text    []byte
	records map[string]avroRecord // by full name
	unnamed map[string]string     // the names given to structs that have none, by fingerprint
}

// An avroRecord is a record that the text has already defined. Later uses refer to it by name.
type avroRecord struct {
	fingerprint string
	fields      []avroEncoder
}

func (c *avroCompiler) write(text string) { c.text = append(c.text, text...) }

// member writes a further member of an object, after a comma.
func (c *avroCompiler) member(name, value string) {
	c.text = appendAvroMember(c.text, name, value)
}

// compile writes a type. Names are relative to the enclosing record's namespace.
func (c *avroCompiler) compile(s *Schema, namespace string) (avroEncoder, error) {
	switch {
	case !s.Optional:
		encode, err := c.compilePresent(s, namespace)
		return encodeRequired(encode), err
	case nullBranch(s) == 1:
		c.write("[")
		encode, err := c.compilePresent(s, namespace)
		c.write(`,"null"]`)
		return encodeUnion(encode, 1), err
	default:
		c.write(`["null",`)
		encode, err := c.compilePresent(s, namespace)
		c.write("]")
		return encodeUnion(encode, 0), err
	}
}

// nullBranch returns the index of null in an optional schema's union. The default's type leads the union, unless it is a
// record.
func nullBranch(s *Schema) int64 {
	if s.Default != nil && s.Type != TypeStruct {
		return 1
	}
	return 0
}

// hasNativeKeys reports whether a map can be an Avro map, and not an array of entries.
func hasNativeKeys(s *Schema) bool { return s.Key.Type == TypeString && !s.Key.Optional }

// compilePresent writes the type of the values that are not null.
func (c *avroCompiler) compilePresent(s *Schema, namespace string) (encode avroEncoder, err error) {
	properties, err := c.properties(s)
	if err != nil {
		return nil, err
	}
	switch {
	case s.Type == TypeStruct:
		fields, err := c.compileRecord(c.recordName(s), s.Fields, properties, namespace)
		return encodeStruct(s, fields, c.KeepNulls), err
	case s.Type == TypeArray:
		c.write(`{"type":"array","items":`)
		encode, err = c.compile(s.Value, namespace)
		encode = encodeArray(s, encode)
	case s.Type == TypeMap && hasNativeKeys(s):
		c.write(`{"type":"map","values":`)
		encode, err = c.compile(s.Value, namespace)
		encode = encodeMap(s, encodeRequired(encodePrimitive(s.Key)), encode)
	case s.Type == TypeMap:
		c.write(`{"type":"array","items":`)
		encode, err = c.compileEntry(s, namespace)
	case properties == "":
		c.write(strconv.Quote(avroTypes[s.Type]))
		return encodePrimitive(s), nil
	default:
		c.write(`{"type":` + strconv.Quote(avroTypes[s.Type]))
		encode = encodePrimitive(s)
	}
	c.write(properties + "}")
	return encode, err
}

// compileEntry writes the record that holds one key and value of a map.
func (c *avroCompiler) compileEntry(s *Schema, namespace string) (avroEncoder, error) {
	name, properties := avroName{confluentNamespace, "MapEntry"}, ""
	if s.Name != "" {
		name, properties = c.recordName(s), `,"connect.internal.type":"MapEntry"`
	}
	pair, err := c.compileRecord(name, []Field{{"key", s.Key}, {"value", s.Value}}, properties, namespace)
	if err != nil {
		return nil, err
	}
	return encodeMap(s, pair[0], pair[1]), nil
}

// compileRecord defines a record or refers to it, and returns its fields' encoders.
func (c *avroCompiler) compileRecord(name avroName, fields []Field, properties, namespace string) ([]avroEncoder, error) {
	record := avroRecord{fingerprint: fingerprint(Schema{Type: TypeStruct, Fields: fields})}
	if first, defined := c.records[name.String()]; defined {
		if first.fingerprint != record.fingerprint {
			return nil, fmt.Errorf("has other fields than an earlier record named %s, and Avro allows one record a name", name)
		}
		c.text = appendAvroString(c.text, name.relativeTo(namespace))
		return first.fields, nil
	}
	if !validAvroName(name.short) {
		return nil, check.Errorf("the schema name %q is not valid in Avro", name).
			WithFix("set schema.name.adjustment.mode=avro on the connector")
	}

	c.write(`{"type":"record"`)
	c.member("name", name.short)
	if name.namespace != namespace {
		c.member("namespace", name.namespace)
	}
	c.write(`,"fields":[`)
	taken := make(map[string]string, len(fields))
	for i, f := range fields {
		avroFieldName := c.scrub(f.Name)
		if other, collides := taken[avroFieldName]; collides {
			return nil, inField(f.Name, check.Errorf("becomes %s in Avro, as does field %s", avroFieldName, other).
				WithFix("set field.name.adjustment.mode=avro_unicode on the connector"))
		}
		taken[avroFieldName] = f.Name
		c.text = separate(c.text, i, ",")
		encode, err := c.compileField(avroFieldName, f.Schema, name.namespace)
		if err != nil {
			return nil, inField(f.Name, err)
		}
		record.fields = append(record.fields, encode)
	}
	c.write("]" + properties + "}")
	c.records[name.String()] = record
	return record.fields, nil
}

func (c *avroCompiler) compileField(name string, s *Schema, namespace string) (avroEncoder, error) {
	if !validAvroName(name) {
		return nil, check.Errorf("its name is not valid in Avro").WithFix("set field.name.adjustment.mode=avro on the connector")
	}
	c.text = appendAvroString(append(c.text, `{"name":`...), name)
	c.write(`,"type":`)
	encode, err := c.compile(s, namespace)
	if err != nil {
		return nil, err
	}
	if s.Default != nil || s.Optional {
		d := avroDefault{options: c.AvroOptions}
		text, err := d.append(nil, s, s.Default)
		if err != nil {
			return nil, fmt.Errorf("its default: %w", err)
		}
		if !d.rejected {
			c.write(`,"default":` + string(text))
		}
	}
	c.write("}")
	return encode, nil
}

// properties returns the members that end a type's object, each after a comma.
func (c *avroCompiler) properties(s *Schema) (_ string, err error) {
	for _, p := range s.Parameters {
		// Connectors that read Avro add these parameters to restore its enums, fixed types and docs.
		if strings.HasPrefix(p.Name, "avro") || strings.HasPrefix(p.Name, confluentNamespace) || p.Name == "connect.fixed.size" {
			return "", fmt.Errorf("the schema parameter %s is not supported", p.Name)
		}
	}
	var text []byte
	if s.Name == DecimalName {
		scale, badScale := strconv.Atoi(s.Parameter("scale"))
		precision, badPrecision := strconv.Atoi(cmp.Or(s.Parameter("connect.decimal.precision"), "64"))
		if badScale != nil || badPrecision != nil {
			return "", errors.New("is a Decimal whose scale or precision is not a number")
		}
		text = fmt.Appendf(text, `,"scale":%d,"precision":%d`, scale, precision)
	}
	if !c.OmitMetadata {
		if text, err = c.appendMetadata(text, s); err != nil {
			return "", err
		}
	}
	if logical, ok := avroLogicalTypes[s.Name]; ok {
		text = appendAvroMember(text, "logicalType", logical)
	}
	return string(text), nil
}

// appendMetadata appends what a reader needs to get Connect's schema back.
func (c *avroCompiler) appendMetadata(dst []byte, s *Schema) (_ []byte, err error) {
	if s.Doc != "" {
		dst = appendAvroMember(dst, "connect.doc", s.Doc)
	}
	if s.Version != 0 {
		dst = fmt.Appendf(dst, `,"connect.version":%d`, s.Version)
	}
	if len(s.Parameters) > 0 {
		dst = append(dst, `,"connect.parameters":{`...)
		for i, p := range s.Parameters {
			dst = appendAvroString(append(appendAvroString(separate(dst, i, ","), p.Name), ':'), p.Value)
		}
		dst = append(dst, '}')
	}
	if s.Default != nil {
		d := avroDefault{options: c.AvroOptions}
		if dst, err = d.append(append(dst, `,"connect.default":`...), s, s.Default); err != nil {
			return nil, fmt.Errorf("its default: %w", err)
		}
	}
	if s.Name != "" {
		dst = appendAvroMember(dst, "connect.name", s.Name)
	}
	if s.Type == TypeInt8 || s.Type == TypeInt16 {
		dst = appendAvroMember(dst, "connect.type", string(s.Type))
	}
	return dst, nil
}

// fingerprint returns a string that is equal for two schemas exactly if they are equal, apart from being optional.
func fingerprint(s Schema) string {
	s.Optional = false
	return string(AppendJSONSchema(nil, &s))
}

func appendAvroString(dst []byte, text string) []byte {
	return AppendPlainJSONString(dst, []byte(text))
}

func appendAvroMember(dst []byte, name, value string) []byte {
	return appendAvroString(append(appendAvroString(append(dst, ','), name), ':'), value)
}
