package golden

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"
)

// examples holds the three values of a type that its golden file shows.
type examples[T any] struct {
	// Filled has a value in every stored field, which pins each key and its JSON type.
	Filled T `json:"filled"`
	// ZeroElements has one zero element in each list and map, which pins what nested structures omit.
	ZeroElements T `json:"zero_elements"`
	// Zero pins what the type itself omits.
	Zero T `json:"zero"`
}

// JSON pins the JSON form of T in the file testdata/golden/name.json, and checks that the form decodes without loss.
// The example values derive from the JSON keys, so renaming a type or a tagged field does not change the file.
func JSON[T any](t testing.TB, name string) {
	t.Helper()
	var written, read examples[T]
	fill(t, reflect.ValueOf(&written.Filled).Elem(), "value", true)
	fill(t, reflect.ValueOf(&written.ZeroElements).Elem(), "value", false)
	text := indent(t, written)
	Check(t, name+".json", text)

	if err := json.Unmarshal([]byte(text), &read); err != nil {
		t.Errorf("%s does not decode: %v", name, err)
	} else if again := indent(t, read); again != text {
		t.Errorf("%s changes when it is decoded and encoded again:\n%s", name, again)
	}
}

// Value compares the JSON of one value with the file testdata/golden/name.json.
// It suits constants, and structures whose type has no name.
func Value(t testing.TB, name string, value any) {
	t.Helper()
	Check(t, name+".json", indent(t, value))
}

func indent(t testing.TB, value any) string {
	t.Helper()
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

// fill gives every pointer, list and map in v one element. With scalars, it also sets everything else.
func fill(t testing.TB, v reflect.Value, key string, scalars bool) {
	t.Helper()
	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeFor[time.Time](), v.Type() == reflect.TypeFor[json.RawMessage]():
		if scalars {
			setScalar(t, v, key)
		}
	case kind == reflect.Struct:
		for field, value := range v.Fields() {
			tag := field.Tag.Get("json")
			if name, _, _ := strings.Cut(tag, ","); tag != "-" && (field.IsExported() || field.Anonymous) {
				fill(t, value, cmp.Or(name, field.Name), scalars)
			}
		}
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(t, v.Elem(), key, scalars)
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(t, v.Index(0), key, scalars)
	case kind == reflect.Array:
		for i := range v.Len() {
			fill(t, v.Index(i), key+strconv.Itoa(i), scalars)
		}
	case kind == reflect.Map:
		mapKey, element := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		setScalar(t, mapKey, key+" key")
		fill(t, element, key, scalars)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(mapKey, element)
	case scalars:
		setScalar(t, v, key)
	}
}

// setScalar sets v to a value that is not zero, and depends only on the key.
func setScalar(t testing.TB, v reflect.Value, key string) {
	t.Helper()
	n := int64(crc32.ChecksumIEEE([]byte(key))%127 + 1) // It fits every integer type.
	switch {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Date(2026, time.January, 1, 0, int(n), 0, 0, time.UTC)))
	case v.Type() == reflect.TypeFor[json.RawMessage]():
		v.SetBytes(fmt.Appendf(nil, `{"raw":%q}`, key))
	case v.Type() == reflect.TypeFor[json.Number]():
		v.SetString(strconv.FormatInt(n, 10))
	case v.Kind() == reflect.String:
		v.SetString(key)
	case v.Type() == reflect.TypeFor[any]():
		v.Set(reflect.ValueOf(key))
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(n)
	case v.CanUint():
		v.SetUint(uint64(n))
	case v.CanFloat():
		v.SetFloat(float64(n) + 0.5)
	default:
		t.Fatalf("key %s has type %s, for which there is no example value", key, v.Type())
	}
}
