package transform

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/go-faster/jx"

	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// fixtures are the texts of testdata/records.txt, by name.
type fixtures map[string]string

func readLines(t testing.TB, path string) []string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
}

func readFixtures(t testing.TB) fixtures {
	f := fixtures{}
	for _, line := range readLines(t, "testdata/records.txt") {
		if name, text, ok := strings.Cut(line, " "); ok && name != "#" {
			for known, replacement := range f {
				text = strings.ReplaceAll(text, "<"+known+">", replacement)
			}
			f[name] = text
		}
	}
	return f
}

// record takes a fixture's name, and after a space its argument.
func (f fixtures) record(t testing.TB, call string) record.Record {
	t.Helper()
	name, argument, _ := strings.Cut(call, " ")
	quoted, _ := json.Marshal(argument)
	var parts struct {
		Topic      string
		Key, Value jsonDatum
	}
	text := strings.NewReplacer("%s", argument, "%q", string(quoted)).Replace(f[name])
	if err := json.Unmarshal([]byte(text), &parts); err != nil {
		t.Fatalf("%s: %v", call, err)
	}
	return record.Record{Topic: parts.Topic, Partition: record.AnyPartition, Key: record.Datum(parts.Key), Value: record.Datum(parts.Value)}
}

type jsonDatum record.Datum

func (d *jsonDatum) UnmarshalJSON(text []byte) (err error) {
	var parts struct {
		Schema  *jsonSchema
		Payload json.RawMessage
	}
	if err = json.Unmarshal(text, &parts); err == nil {
		d.Schema = (*schemas.Schema)(parts.Schema)
		d.Value, err = schemas.ParseJSON(d.Schema, parts.Payload)
	}
	return err
}

type jsonSchema schemas.Schema

func (s *jsonSchema) UnmarshalJSON(text []byte) (err error) {
	var parts struct {
		schemas.Schema
		Default, Parameters json.RawMessage
		Fields              []json.RawMessage
		Items, Keys, Values *jsonSchema
	}
	if err := json.Unmarshal(text, &parts); err != nil {
		return err
	}
	*s = jsonSchema(parts.Schema)
	s.Key, s.Value = (*schemas.Schema)(parts.Keys), (*schemas.Schema)(cmp.Or(parts.Items, parts.Values))
	for _, text := range parts.Fields {
		var name struct{ Field string }
		var field jsonSchema
		if err := errors.Join(json.Unmarshal(text, &name), json.Unmarshal(text, &field)); err != nil {
			return err
		}
		s.Fields = append(s.Fields, schemas.Field{Name: name.Field, Schema: (*schemas.Schema)(&field)})
	}
	if parts.Parameters != nil {
		err = jx.DecodeBytes(parts.Parameters).Obj(func(d *jx.Decoder, name string) error {
			value, err := d.Str()
			s.Parameters = append(s.Parameters, schemas.Parameter{Name: name, Value: value})
			return err
		})
	}
	if err == nil && parts.Default != nil {
		s.Default, err = schemas.ParseJSON((*schemas.Schema)(s), parts.Default)
	}
	return err
}
