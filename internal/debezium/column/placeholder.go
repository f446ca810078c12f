package column

import (
	"cmp"
	"crypto/md5"
	"encoding/hex"
	"reflect"
	"strings"

	"github.com/google/uuid"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// Placeholder is Debezium's unavailable.value.placeholder. It stands for an absent value, which an update has left
// unchanged.
type Placeholder string

// ParsePlaceholder reads the property's value. An empty value gives Debezium's default.
func ParsePlaceholder(setting string) (Placeholder, error) {
	if digits, isHex := strings.CutPrefix(setting, "hex:"); isHex {
		decoded, err := hex.DecodeString(digits)
		return Placeholder(decoded), err
	}
	return Placeholder(cmp.Or(setting, "__debezium_unavailable_value")), nil
}

// Forms returns the values that represent the placeholder in a field.
func (p Placeholder) Forms(s *schemas.Schema) []any {
	text := string(p)
	switch e := EncodingOf(s); {
	case e.Kind == envelope.Text:
		return []any{text}
	case e.Kind == envelope.Bytes:
		return []any{[]byte(text)}
	case e.Kind != envelope.JSON:
		return nil
	case s.Type == schemas.TypeString: // The second form is that of an hstore.
		pair, _ := schemas.JSONFormat{}.AppendValue(nil, nil, schemas.Map{{Key: text, Value: text}})
		return []any{text, string(pair)}
	case s.Type == schemas.TypeMap:
		return []any{schemas.Map{{Key: text, Value: text}}}
	case s.Type == schemas.TypeArray:
		return p.arrayForms(s.Value)
	default:
		return nil
	}
}

func (p Placeholder) arrayForms(element *schemas.Schema) (forms []any) {
	var numbers []any
	for _, b := range []byte(p) {
		switch element.Type {
		case schemas.TypeInt32:
			numbers = append(numbers, int32(int8(b)))
		case schemas.TypeInt64:
			numbers = append(numbers, int64(int8(b)))
		}
	}
	if numbers != nil {
		return []any{numbers}
	}
	if EncodingOf(element).Kind == envelope.UUID {
		id := uuid.UUID(md5.Sum([]byte(p))) // This is Java's UUID.nameUUIDFromBytes.
		id[6], id[8] = id[6]&0x0f|0x30, id[8]&0x3f|0x80
		return []any{[]any{id.String()}}
	}
	for _, form := range p.Forms(element) {
		forms = append(forms, []any{form})
	}
	return forms
}

// IsAmong reports whether a value is one of those that Forms has returned.
func IsAmong(v any, forms []any) bool {
	text, isText := v.(string)
	for _, form := range forms {
		if (isText && form == any(text)) || (!isText && reflect.DeepEqual(v, form)) {
			return true
		}
	}
	return false
}
