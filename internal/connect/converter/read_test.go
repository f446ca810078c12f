package converter_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/tailrace-cdc/tailrace/internal/connect/converter"
	"github.com/tailrace-cdc/tailrace/internal/connect/converter/convertertest"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/schemas"
)

func valueConverter(t testing.TB, class, registry string, settings ...string) converter.Converter {
	config, report := properties.Set{"c": class, "c.schema.registry.url": registry}, new(properties.Report)
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		config["c."+name] = value
	}
	c := converter.New(config.Section(report), "c", converter.Value)
	if err := report.Err(); err != nil {
		t.Fatal(err)
	}
	return c
}

// TestConvertersMatchJavasRecordedOutput checks what these converters write. For Avro, equal bytes imply an equal
// schema, since they include its id.
func TestWhatIsReadIsWrittenAgainAlike(t *testing.T) {
	registry := srfake.New()
	defer registry.Close()
	compared := 0
	for _, c := range []converter.Converter{valueConverter(t, "Json", ""), valueConverter(t, "Json", "", "decimal.format=NUMERIC"), valueConverter(t, "Avro", registry.URL())} {
		for _, sample := range convertertest.Cases() {
			d, _ := convertertest.Read(sample.JSON)
			written, err := c.Append(t.Context(), nil, "t", d)
			if err != nil {
				continue
			}
			var again []byte
			if d, err = c.Read(t.Context(), written); err == nil {
				again, err = c.Append(t.Context(), nil, "t", d)
			}
			compared++
			if err != nil || !bytes.Equal(again, written) {
				t.Errorf("%s: %v\n got %q\nwant %q", sample.Name, err, again, written)
			}
		}
	}
	if compared < 80 {
		t.Errorf("only %d were written", compared)
	}
}

func TestNumbersWithoutASchemaKeepTheirValue(t *testing.T) {
	c := valueConverter(t, "Json", "", "schemas.enable=false")
	d, err := c.Read(t.Context(), []byte(`[9223372036854775808, 0.1, 12.50, 0.12345678901234567890, 1e400, 1e-400, 4.9E-324, 1.0E7]`))
	const want = `[9223372036854775808,0.1,12.5,0.12345678901234567890,1E+400,1E-400,4.9E-324,1.0E7]`
	if got, _ := c.Append(t.Context(), nil, "t", d); err != nil || string(got) != want {
		t.Error(string(got), err)
	}
}

const plainAvro = `{"type":"record","name":"R","namespace":"n","fields":[
	{"name":"e","type":{"type":"enum","name":"E","symbols":["A","B"]}},
	{"name":"d","type":{"type":"fixed","name":"F","size":2,"logicalType":"decimal","precision":4,"scale":1}},
	{"name":"u","type":["null","int","n.E"]},
	{"name":"m","type":{"type":"map","values":{"type":"array","items":"long"}}}]}`

func TestAvroThatConnectDidNotWrite(t *testing.T) {
	registry := srfake.New()
	defer registry.Close()
	registry.SeedSchema("s", 1, 1, sr.Schema{Schema: plainAvro})
	registry.SeedSchema("s", 2, 2, sr.Schema{Schema: `{"type":"record","name":"L","fields":[{"name":"next","type":["null","L"]}]}`})
	c := valueConverter(t, "Avro", registry.URL())
	const whole = "\x00\x00\x00\x00\x01" + "\x02" + "\xff\x85" + "\x04\x00" + "\x01\x0a\x02k\x02\x0e\x00\x00"
	d, err := c.Read(t.Context(), []byte(whole))
	if got, _ := (schemas.JSONFormat{NumericDecimals: true}).AppendValue(nil, d.Schema, d.Value); err != nil || string(got) != `{"e":"B","d":-12.3,"u":{"int":null,"E":"A"},"m":{"k":[7]}}` {
		t.Error(string(got), err)
	}
	for _, data := range []string{whole[:len(whole)-1], whole + "x", "\x00\x00\x00\x00\x02\x00", "\x00\x00\x00\x00\x09\x00", "{}", ""} {
		if _, err := c.Read(t.Context(), []byte(data)); !errors.Is(err, converter.ErrUnreadable) {
			t.Errorf("%q: %v", data, err)
		}
	}
	registry.Close()
	if _, err := c.Read(t.Context(), []byte("\x00\x00\x00\x00\x03")); !errors.Is(err, converter.ErrUnavailable) || errors.Is(err, converter.ErrUnreadable) {
		t.Error(err)
	}
}

func FuzzRead(f *testing.F) {
	for _, sample := range convertertest.Cases() {
		f.Add(sample.JSON, []byte{2, 2, 0})
	}
	f.Add(plainAvro, []byte("\x02\xff\x85\x04\x00\x00"))
	f.Fuzz(func(t *testing.T, text string, data []byte) {
		if _, err := valueConverter(t, "Json", "").Read(t.Context(), []byte(text)); err != nil && !errors.Is(err, converter.ErrUnreadable) {
			t.Error(err)
		}
		if reader, err := schemas.ParseAvro(text); err == nil {
			_, _ = reader.Read(data) // Read may fail, but must not panic.
		}
	})
}
