package schemas

// An avroDefault writes a default value in the form that it has in an Avro schema.
type avroDefault struct {
	options AvroOptions
	// rejected is set by a value that Avro would not take as a field's default:
	// a map that became an array, or a null of a required type.
	rejected bool
}

func (d *avroDefault) append(dst []byte, s *Schema, v any) (_ []byte, err error) {
	if v == nil {
		d.rejected = d.rejected || !s.Optional
		return append(dst, "null"...), nil
	}
	if v, err = physical(s, v); err != nil {
		return nil, err
	}
	switch v := v.(type) {
	case float32:
		return appendJacksonFloat(dst, float64(v), 32), nil
	case float64:
		return appendJacksonFloat(dst, v, 64), nil
	case string:
		return appendAvroString(dst, v), nil
	case []byte:
		latin1 := make([]rune, len(v))
		for i, b := range v {
			latin1[i] = rune(b)
		}
		return appendAvroString(dst, string(latin1)), nil
	case []any:
		dst = append(dst, '[')
		for i, element := range v {
			if dst, err = d.append(separate(dst, i, ","), s.Value, element); err != nil {
				return nil, err
			}
		}
		return append(dst, ']'), nil
	case Map:
		return d.appendMap(dst, s, v)
	case *Struct:
		return d.appendStruct(dst, s, v)
	default:
		return appendJavaScalar(dst, v), nil
	}
}

func (d *avroDefault) appendMap(dst []byte, s *Schema, m Map) (_ []byte, err error) {
	marks := asObject
	if !hasNativeKeys(s) {
		marks, d.rejected = asPairs, d.rejected || len(m) > 0
	}
	dst = append(dst, marks.open...)
	for i, e := range m {
		if dst, err = d.append(append(separate(dst, i, ","), marks.before...), s.Key, e.Key); err != nil {
			return nil, err
		}
		if dst, err = d.append(append(dst, marks.between...), s.Value, e.Value); err != nil {
			return nil, err
		}
		dst = append(dst, marks.after...)
	}
	return append(dst, marks.end...), nil
}

func (d *avroDefault) appendStruct(dst []byte, s *Schema, v *Struct) (_ []byte, err error) {
	if !v.fits(s) {
		return nil, typeMismatch(s, v)
	}
	dst = append(dst, '{')
	for i, f := range s.Fields {
		dst = append(appendAvroString(separate(dst, i, ","), d.options.scrub(f.Name)), ':')
		if dst, err = d.append(dst, f.Schema, orDefault(f.Schema, v.Values[i])); err != nil {
			return nil, err
		}
	}
	return append(dst, '}'), nil
}

// fromAvroDefault is the inverse of avroDefault, for JSON that was parsed without a schema. It returns nil for a
// default that does not match its schema.
func fromAvroDefault(s *Schema, node any) any {
	if node == nil {
		return nil
	}
	text, err := JSONFormat{}.AppendValue(nil, nil, restoreBytes(s, node))
	if err != nil {
		return nil
	}
	v, _ := ParseJSON(s, text)
	return v
}

// restoreBytes turns the bytes within a default from Latin-1 text back into bytes.
func restoreBytes(s *Schema, node any) any {
	switch node := node.(type) {
	case string:
		if s != nil && s.Type == TypeBytes {
			content := []byte{}
			for _, r := range node {
				content = append(content, byte(r))
			}
			return content
		}
	case []any:
		for i := 0; s != nil && i < len(node); i++ {
			node[i] = restoreBytes(s.Value, node[i])
		}
	case Map:
		for i := 0; s != nil && i < len(node); i++ {
			inner := s.Value
			if field := s.Index(node[i].Key.(string)); field >= 0 {
				inner = s.Fields[field].Schema
			}
			node[i].Value = restoreBytes(inner, node[i].Value)
		}
	}
	return node
}
