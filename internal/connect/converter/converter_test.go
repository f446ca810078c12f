package converter

import (
	"reflect"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// configure takes a class, and then settings of the form name=value.
func configure(role Role, class string, settings ...string) (Converter, error) {
	set := properties.Set{"converter": class}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		set["converter."+name] = value
	}
	var report properties.Report
	c := New(set.Section(&report), "converter", role)
	return c, report.Err()
}

func mustConfigure(t *testing.T, role Role, class string, settings ...string) Converter {
	t.Helper()
	c, err := configure(role, class, settings...)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// row returns a struct with one field, whose schema is at a new address.
func row(field string, s schemas.Schema, v any) record.Datum {
	schema := &schemas.Schema{Type: schemas.TypeStruct, Name: "shop.Row", Fields: []schemas.Field{{Name: field, Schema: &s}}}
	return record.Datum{Schema: schema, Value: &schemas.Struct{Schema: schema, Values: []any{v}}}
}

func idRow() record.Datum { return row("id", schemas.Schema{Type: schemas.TypeInt32}, int32(1)) }

func TestClassesAnswerToTheirAliases(t *testing.T) {
	for name, want := range map[string]Converter{
		"org.apache.kafka.connect.json.JsonConverter": &jsonConverter{}, "JsonConverter": &jsonConverter{}, "Json": &jsonConverter{},
		"String": text{}, "Simple": simpleHeader{}, "": simpleHeader{}, "io.debezium.converters.ByteBufferConverter": passthrough{},
	} {
		if got := mustConfigure(t, Header, name); reflect.TypeOf(got) != reflect.TypeOf(want) {
			t.Errorf("%q gives a %T", name, got)
		}
	}
}

func TestConfigErrorsNameTheKey(t *testing.T) {
	const url = "schema.registry.url=http://127.0.0.1:1"
	for _, c := range []struct {
		role     Role
		settings []string
		want     string
	}{
		{Value, []string{""}, "converter: is required"},
		{Value, []string{"com.acme.JsonConverter"}, `converter: "com.acme.JsonConverter" is not supported`},
		{Key, []string{"SimpleHeaderConverter"}, "not supported as a key converter"},
		{Header, []string{"Avro", url}, "not supported as a header converter"},
		{Value, []string{"Json", "decimal.format=HEX"}, "converter.decimal.format:"},
		{Value, []string{"String", "converter.encoding=KOI8-R"}, "converter.converter.encoding:"},
		{Value, []string{"BinaryData", "delegate.converter.type=com.acme.X"}, "converter.delegate.converter.type:"},
		{Value, []string{"BinaryData", "delegate.converter.type=Avro"}, "converter.delegate.converter.type.schema.registry.url: is required"},
		{Value, []string{"Avro", "schema.registry.url=mock://x"}, "converter.schema.registry.url: URL 1"},
		{Value, []string{"Avro", url + ",http://me:hunter2%@127.0.0.1"}, "converter.schema.registry.url: URL 2"},
		{Value, []string{"Avro", "schema.registry.url=http://127.0.0.1:1/hunter2@127.0.0.1"}, "percent-encode"},
		{Value, []string{"Avro", url, "auto.register.schemas=false", "use.latest.version=true"}, "converter.use.latest.version:"},
		{Value, []string{"Avro", url, "auto.register.schemas=false", "use.schema.id=0"}, "converter.use.schema.id:"},
		{Value, []string{"Avro", url, "value.subject.name.strategy=com.acme.Mine"}, "converter.value.subject.name.strategy:"},
		{Value, []string{"Avro", url, "value.schema.id.serializer=HeaderSchemaIdSerializer"}, "converter.value.schema.id.serializer:"},
		{Value, []string{"Avro", url, "basic.auth.credentials.source=USER_INFO", "basic.auth.user.info=hunter2"}, "USER:PASSWORD"},
		{Value, []string{"Avro", url, "bearer.auth.credentials.source=OAUTHBEARER"}, "converter.bearer.auth.credentials.source:"},
		{Value, []string{"Avro", url, "bearer.auth.token=hunter2\nx"}, "converter.bearer.auth.token:"},
		{Value, []string{"Avro", url, "schema.registry.ssl.truststore.location=absent"}, "converter.schema.registry.ssl.truststore.location:"},
	} {
		_, err := configure(c.role, c.settings[0], c.settings[1:]...)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gives %v, want %s", c.settings, err, c.want)
		}
	}
}

func TestVerbatimPayloadsEqualConvertedOnes(t *testing.T) {
	const payload = `{"v":["AQ=="]}`
	decimal := &schemas.Schema{Type: schemas.TypeBytes, Name: schemas.DecimalName, Parameters: []schemas.Parameter{{Name: "scale", Value: "2"}}}
	for _, c := range []struct {
		element  *schemas.Schema
		settings []string
		taken    bool
	}{
		{decimal, []string{"Json"}, true},
		{decimal, []string{"Json", "schemas.enable=false"}, true},
		{decimal, []string{"Json", "decimal.format=numeric"}, false},
		{&schemas.Schema{Type: schemas.TypeBytes}, []string{"Json", "decimal.format=numeric"}, true},
		{decimal, []string{"BinaryData", "delegate.converter.type=Json"}, true},
		{decimal, []string{"BinaryData", "delegate.converter.type=String"}, false},
	} {
		converter := mustConfigure(t, Value, c.settings[0], c.settings[1:]...)
		s := row("v", schemas.Schema{Type: schemas.TypeArray, Value: c.element}, nil).Schema
		input, verbatim := []byte(payload), converter.(Verbatim)
		got, taken := verbatim.AppendPayload([]byte("kept"), s, input)
		want := []byte("kept")
		if c.taken {
			v, _ := schemas.ParseJSON(s, input)
			want, _ = converter.Append(t.Context(), want, "topic", record.Datum{Schema: s, Value: v})
		}
		if taken != c.taken || string(got) != string(want) {
			t.Errorf("%q gives %s and %t, want %s", c.settings, got, taken, want)
		}
		if n := testing.AllocsPerRun(10, func() { verbatim.AppendPayload(got[:0], s, input) }); n > 0 {
			t.Errorf("%q allocates %g times", c.settings, n)
		}
	}
}
