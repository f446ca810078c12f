// Package convertertest runs sample records through the converters, and prints the results in a form that can be
// compared with the output of the Java classes.
package convertertest

import (
	"bytes"
	_ "embed" // for the cases
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/linkedin/goavro/v2"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/tailrace-cdc/tailrace/internal/connect/converter"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/schemas"
)

//go:embed cases.txt
var cases string

// Case is a record's key or value, as the JSON converter writes it with its schema.
type Case struct{ Name, JSON string }

// Cases returns the edge cases in cases.txt.
func Cases() (all []Case) {
	for paragraph := range strings.SplitSeq(strings.TrimSpace(cases), "\n\n") {
		name, json, _ := strings.Cut(paragraph, "\n")
		all = append(all, Case{strings.TrimPrefix(name, "# "), json})
	}
	return all
}

// Trial is one case for one converter.
type Trial struct {
	Case
	// Class is a converter's shortest alias.
	Class    string
	Settings map[string]string
	datum    record.Datum
}

func (t Trial) String() string {
	return fmt.Sprintf("%s: %s %s", t.Name, t.Class, strings.TrimPrefix(fmt.Sprint(t.Settings), "map"))
}

// Outcome is the result of one Trial.
type Outcome struct {
	Failed bool
	// Schema is the Avro schema, if there is one. Bytes leaves out the schema's id, and is nil for a null.
	Schema string
	Bytes  []byte
}

// String returns the outcome as one line. Different outcomes give different lines.
func (o Outcome) String() string {
	switch {
	case o.Failed:
		return "fails"
	case o.Bytes == nil:
		return "gives no bytes"
	case o.Schema != "":
		return fmt.Sprintf("avro %x %s", o.Bytes, o.Schema)
	case utf8.Valid(o.Bytes) && !bytes.ContainsFunc(o.Bytes, unicode.IsControl):
		return "text <" + string(o.Bytes) + ">"
	default:
		return fmt.Sprintf("bytes %q", o.Bytes)
	}
}

// Trials combines each case with each converter, and with the settings that could matter to the case.
func Trials(t testing.TB, cases []Case) (trials []Trial) {
	for _, c := range cases {
		datum, err := Read(c.JSON)
		if err != nil {
			t.Fatalf("%s: %v", c.Name, err)
		}
		add := func(relevant bool, class string, settings ...string) {
			trial := Trial{c, class, map[string]string{}, datum}
			for pair := range slices.Chunk(settings, 2) {
				trial.Settings[pair[0]] = pair[1]
			}
			if relevant {
				trials = append(trials, trial)
			}
		}
		defaults := strings.Contains(c.JSON, `"default":`)
		add(true, "Json")
		add(true, "Json", "schemas.enable", "false", "replace.null.with.default", "false")
		add(strings.Contains(c.JSON, schemas.DecimalName), "Json", "decimal.format", "NUMERIC")
		add(true, "SimpleHeader")
		add(!holdsBytes(datum.Value), "String") // Java prints the address of bytes.
		add(true, "ByteArray")
		add(true, "BinaryData", "delegate.converter.type", "org.apache.kafka.connect.json.JsonConverter",
			"delegate.converter.type.schemas.enable", "false")
		if datum.Schema != nil || datum.Value == nil {
			add(true, "Avro")
			add(true, "Avro", "connect.meta.data", "false", "scrub.invalid.names", "true")
			add(defaults, "Avro", "ignore.default.for.nullables", "true")
		}
		_, isText := datum.Value.(string)
		for _, encoding := range []string{"US-ASCII", "ISO-8859-1", "UTF-16", "UTF-16BE", "UTF-16LE"} {
			add(isText, "String", "converter.encoding", encoding)
		}
	}
	return trials
}

func holdsBytes(v any) bool {
	switch v := v.(type) {
	case []byte:
		return true
	case []any:
		return slices.ContainsFunc(v, holdsBytes)
	case schemas.Map:
		return slices.ContainsFunc(v, func(e schemas.Entry) bool { return holdsBytes(e.Key) || holdsBytes(e.Value) })
	case *schemas.Struct:
		return holdsBytes(v.Values)
	default:
		return false
	}
}

// Run returns what Tailrace's converters do in each trial.
func Run(t testing.TB, trials []Trial) []Outcome {
	registry := srfake.New()
	defer registry.Close()
	outcomes := make([]Outcome, len(trials))
	for i, trial := range trials {
		registry.Reset()
		config := properties.Set{
			"c": trial.Class, "c.schema.registry.url": registry.URL(),
			// These are the defaults of the Java classes. Tailrace's are the opposite.
			"c.replace.null.with.default": "true", "c.delegate.converter.type.replace.null.with.default": "true",
			"c.ignore.default.for.nullables": "false",
		}
		for name, value := range trial.Settings {
			config["c."+name] = value
		}
		role := converter.Value
		if trial.Class == "SimpleHeader" {
			role = converter.Header
		}
		var report properties.Report
		c := converter.New(config.Section(&report), "c", role)
		if err := report.Err(); err != nil {
			t.Fatalf("%s: %v", trial, err)
		}
		written, err := c.Append(t.Context(), nil, "topic", trial.datum)
		outcomes[i] = Outcome{Failed: err != nil, Bytes: written}
		if registered, ok := registry.GetSchema("topic-value", 1); ok && written != nil {
			outcomes[i] = unframe(t, trial, registered, written)
		}
	}
	return outcomes
}

// unframe checks that an Avro message starts with its schema's id, and that an independent decoder consumes exactly
// the rest. The Outcome holds that rest.
func unframe(t testing.TB, trial Trial, registered sr.SubjectSchema, message []byte) Outcome {
	body, framed := bytes.CutPrefix(message, binary.BigEndian.AppendUint32([]byte{0}, uint32(registered.ID)))
	if !framed {
		t.Errorf("%s: %x does not start with id %d", trial, message, registered.ID)
	}
	if trial.datum.Schema.Type == schemas.TypeStruct {
		if rest, err := decode(registered.Schema.Schema, body); err != nil || len(rest) > 0 {
			t.Errorf("%s: goavro leaves %x: %v", trial, rest, err)
		}
	}
	return Outcome{Schema: registered.Schema.Schema, Bytes: body}
}

func decode(schema string, body []byte) (rest []byte, err error) {
	// Logical types and defaults do not affect the encoding, and goavro rejects some uses of them that Java allows.
	codec, err := goavro.NewCodec(strings.NewReplacer(`"logicalType":`, `"unused":`, `"default":`, `"unused":`).Replace(schema))
	if err == nil {
		_, rest, err = codec.NativeFromBinary(body)
	}
	return rest, err
}
