package debezium

import (
	"bytes"
	"errors"
	"strconv"
	"strings"

	"github.com/go-faster/jx"

	"github.com/tailrace-cdc/tailrace/schemas"
)

// maxNesting is the deepest nesting that Jackson, Debezium's JSON parser, accepts.
const maxNesting = 1000

var errNotJSON = errors.New("it is not valid JSON")

// hugeInteger is a whole number beyond int64, which fits no schema.
type hugeInteger struct{}

// parseDocument parses a JSON object as Jackson does. An integer is an int32 if it fits, a repeated name keeps its
// first position and its last value, and whatever follows the object is ignored.
func parseDocument(text []byte) (schemas.Map, error) {
	if !bytes.HasPrefix(text, []byte("{")) {
		return nil, errors.New("it is not text that starts with {")
	}
	d := jx.GetDecoder()
	defer jx.PutDecoder(d)
	d.ResetBytes(text)
	object, err := parseObject(d, 1)
	if err != nil {
		return nil, errNotJSON // The decoder's own error may quote the text.
	}
	return object, nil
}

func parseObject(d *jx.Decoder, depth int) (object schemas.Map, err error) {
	indexes := map[string]int{}
	err = d.Obj(func(d *jx.Decoder, name string) error {
		i, seen := indexes[name]
		if !seen {
			i, indexes[name] = len(object), len(object)
			object = append(object, schemas.Entry{Key: name})
		}
		object[i].Value, err = parseNode(d, depth)
		return err
	})
	return object, err
}

func parseNode(d *jx.Decoder, depth int) (any, error) {
	switch next := d.Next(); {
	case next == jx.Null:
		return nil, d.Null()
	case next == jx.Bool:
		return d.Bool()
	case next == jx.String:
		return d.Str()
	case next == jx.Number:
		text, err := d.Raw()
		return parseNumber(string(bytes.TrimSpace(text))), err
	case depth == maxNesting:
		return nil, errNotJSON
	case next == jx.Array:
		elements := []any{}
		err := d.Arr(func(d *jx.Decoder) error {
			element, err := parseNode(d, depth+1)
			elements = append(elements, element)
			return err
		})
		return elements, err
	default:
		return parseObject(d, depth+1)
	}
}

func parseNumber(text string) any {
	if strings.ContainsAny(text, ".eE") {
		f, _ := strconv.ParseFloat(text, 64) // An overflow gives infinity, as in Java.
		return f
	}
	switch n, err := strconv.ParseInt(text, 10, 64); {
	case err != nil:
		return hugeInteger{}
	case n == int64(int32(n)):
		return int32(n)
	default:
		return n
	}
}
