//go:build interop

package connect

import (
	"encoding/binary"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/e2e/internal/peer"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/scenario"
	"github.com/tailrace-cdc/tailrace/schemas"
	"github.com/tailrace-cdc/tailrace/schemas/registry"
)

// The registry is Apicurio's, and fastavro reads the records. Their schemas and data must be those that Debezium has
// written as JSON.
func TestMirrorsAvroMatchesDebeziumsRecording(t *testing.T) {
	t.Parallel()
	for _, s := range scenario.Load(t, "testdata/scenarios") {
		if !slices.Contains([]string{"changes.defaults", "defaults.nulls", "missing.defaults", "types.defaults", "edges.connect"}, s.Name) {
			continue
		}
		t.Run(s.Name, func(t *testing.T) {
			t.Parallel()
			topics, debezium := mirrorScenario(t, s, "--topic-format", "avro", "--schema-registry-url", rig.Registry(t))
			records := topics.Records(".")
			rewriteAsJSON(t, records)
			s.MustMatch(t, inAvrosTerms(debezium), inAvrosTerms(scenario.Transcribe(topics, records, false)))
		})
	}
}

// rewriteAsJSON replaces the Avro of each key and value with JSON that has the same schema and data.
func rewriteAsJSON(t *testing.T, records []*kgo.Record) {
	var parts []*[]byte
	var messages [][]byte
	for _, r := range records {
		for _, part := range []*[]byte{&r.Key, &r.Value} {
			if *part != nil {
				parts, messages = append(parts, part), append(messages, *part)
			}
		}
	}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	payloads, err := peer.ReadMessages(t.Context(), rig.Registry(t), t.TempDir(), messages)
	check(err)
	client, err := registry.New(registry.Config{URLs: []string{rig.Registry(t)}})
	check(err)
	for i, part := range parts {
		text, err := client.Schema(t.Context(), int(binary.BigEndian.Uint32(messages[i][1:])))
		check(err)
		avro, err := schemas.ParseAvro(text)
		check(err)
		value, err := schemas.ParseJSON(avro.Schema(), payloads[i])
		check(err)
		payload, err := schemas.JSONFormat{KeepNulls: true}.AppendValue(nil, avro.Schema(), value)
		check(err)
		*part = fmt.Appendf(nil, `{"schema":%s,"payload":%s}`, schemas.AppendJSONSchema(nil, avro.Schema()), payload)
	}
}

var (
	partitionOfLine = regexp.MustCompile(`^(\S+)/\w+`)
	pathExtensions  = regexp.MustCompile(`("closed":"\w+"),("type":"path")`)
)

// inAvrosTerms takes out of a transcript what Avro changes: each record's partition, which depends on the key's bytes,
// the order of a map's entries, and the punctuation in names.
func inAvrosTerms(transcript []string) []string {
	for i, line := range transcript {
		line = pathExtensions.ReplaceAllString(partitionOfLine.ReplaceAllString(line, "$1"), "$2,$1")
		transcript[i] = strings.NewReplacer(".My-S.a_b_.", ".My_S.a_b_.", "Mixed Case", "Mixed_Case").Replace(line)
	}
	return slices.Sorted(slices.Values(transcript))
}
