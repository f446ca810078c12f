package connect

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/connect/converter"
	"github.com/tailrace-cdc/tailrace/internal/connect/task"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/internal/kafka/auth"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	mysqlconnector "github.com/tailrace-cdc/tailrace/source/mysql/connector"
)

const manualHead = `# Compatibility

This page lists the properties of a worker, and of each connector, converter and transform. A property works as it
does in Debezium 3.7, Confluent's S3 sink and Kafka Connect 4, unless its note says otherwise.

- A property that is **not supported** fails validation if it is set to anything but its default. So does a value that
  is listed as not supported.
- A property that is **ignored** is accepted and has no effect. It tunes something that Tailrace does in another way,
  and never changes a record.
- A key that is not listed is ignored, as it is in Kafka Connect. Tailrace warns if it looks like a typo of a listed key.

The page is generated from the definitions that validate a config. To update it, run
` + "`go test ./internal/connect -update`" + `.
`

// writeManual writes the compatibility tables, in Markdown.
func writeManual(w io.Writer) {
	fmt.Fprint(w, manualHead)
	section := func(title string, classes ...properties.Class) {
		fmt.Fprintf(w, "\n## %s\n", title)
		for _, class := range classes {
			writeClass(w, class)
		}
	}
	section("Worker", properties.Class{Definitions: definitions})
	section("Kafka's security", properties.Class{Note: "These apply to the worker, and also under the prefix of [each other client](../guides/kafka-security.md).", Definitions: auth.Definitions})
	section("Producer", properties.Class{Note: "Set these under `producer.` in a worker, and `producer.override.` in a connector.", Definitions: task.ProducerDefinitions})
	section("Consumer", properties.Class{Note: "Set these under `consumer.` in a worker, and `consumer.override.` in a sink.", Definitions: task.ConsumerDefinitions})
	section("Every connector", properties.Class{Definitions: task.Definitions})
	section("Every source", properties.Class{Definitions: task.SourceDefinitions})
	section("Every sink", properties.Class{Definitions: task.SinkDefinitions})
	var connectors []properties.Class
	for _, class := range task.Classes {
		switch class.Name { // The full MySQL and MariaDB tables would repeat most of Postgres's.
		case mysqlconnector.Class.Name:
			class.Definitions = mysqlconnector.Definitions
		case mysqlconnector.MariaDBClass.Name:
			class.Definitions = nil
		}
		connectors = append(connectors, class.Class)
	}
	section("Connectors", append(connectors, debezium.ReselectClass)...)
	section("Converters", converter.Classes...)
	section("Transforms and predicates", transform.Classes...)
}

func writeClass(w io.Writer, class properties.Class) {
	if class.Name != "" {
		fmt.Fprintf(w, "\n### `%s`\n", class.Name)
	}
	if class.Note != "" {
		fmt.Fprintf(w, "\n%s\n", class.Note)
	}
	var plain, ignored, rows []string
	for _, d := range class.Definitions {
		switch notes := notes(d); {
		case d.Support == properties.Ignored && d.Note == "":
			ignored = append(ignored, d.Name)
		case notes == "" && d.Default == "":
			plain = append(plain, d.Name)
		default:
			rows = append(rows, strings.ReplaceAll(strings.Join([]string{code(d.Name), code(d.Default), notes}, "\x00"), "|", `\|`))
		}
	}
	if rows != nil {
		fmt.Fprint(w, "\n| Property | Default | Notes |\n|---|---|---|\n")
	}
	for _, row := range rows {
		fmt.Fprintf(w, "| %s |\n", strings.ReplaceAll(row, "\x00", " | "))
	}
	if plain != nil {
		fmt.Fprintf(w, "\nSupported, with no default: %s.\n", code(plain...))
	}
	if ignored != nil {
		fmt.Fprintf(w, "\nIgnored: %s.\n", code(ignored...))
	}
}

func notes(d properties.Definition) string {
	var notes []string
	add := func(applies bool, note string) {
		if applies {
			notes = append(notes, note)
		}
	}
	add(d.Required, "Required.")
	add(d.Support == properties.Rejected, "**Not supported.**")
	add(d.Support == properties.Ignored, "Ignored.")
	add(d.Choices != nil, code(d.Choices...)+".")
	add(d.Unsupported != nil, "**Not supported:** "+code(d.Unsupported...)+".")
	add(d.Aliases != nil, "Also named "+code(d.Aliases...)+".")
	add(d.Note != "", d.Note)
	return strings.Join(notes, " ")
}

func code(texts ...string) string {
	texts = slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return text == "" })
	if len(texts) == 0 {
		return ""
	}
	return "`" + strings.Join(texts, "`, `") + "`"
}

var update = flag.Bool("update", false, "write docs/reference/compatibility.md")

func TestManualIsCurrent(t *testing.T) {
	const path = "../../docs/reference/compatibility.md"
	var want bytes.Buffer
	writeManual(&want)
	if *update {
		if err := os.WriteFile(path, want.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want.Bytes()) {
		t.Errorf("%s is out of date (%v); run go test ./internal/connect -update", path, err)
	}
}
