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

This page is made from the definitions that validate a config, by
` + "`go test ./internal/connect -update`" + `.

A property does what it does in Debezium 3.7, Confluent's S3 sink and Kafka Connect 4, unless a note says
otherwise. One that is **refused** fails validation if it is set to anything but its
default. One with **no effect** tunes something that Tailrace does in another way, and
never changes a record. Keys that are not listed are ignored, as they are there, with a
warning if one is near a listed key.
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
	section("Kafka's security", properties.Class{Note: "For the worker, and under the prefix of [each other client](../guides/kafka-security.md).", Definitions: auth.Definitions})
	section("Producer", properties.Class{Note: "Under `producer.` in a worker, and `producer.override.` in a connector.", Definitions: task.ProducerDefinitions})
	section("Consumer", properties.Class{Note: "Under `consumer.` in a worker, and `consumer.override.` in a sink.", Definitions: task.ConsumerDefinitions})
	section("Every connector", properties.Class{Definitions: task.Definitions})
	section("Every source", properties.Class{Definitions: task.SourceDefinitions})
	section("Every sink", properties.Class{Definitions: task.SinkDefinitions})
	var connectors []properties.Class
	for _, class := range task.Classes {
		switch class.Name { // which would repeat most of Postgres's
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
		fmt.Fprintf(w, "\nWith no default: %s.\n", code(plain...))
	}
	if ignored != nil {
		fmt.Fprintf(w, "\nWith no effect: %s.\n", code(ignored...))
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
	add(d.Support == properties.Rejected, "**Refused.**")
	add(d.Support == properties.Ignored, "No effect.")
	add(d.Choices != nil, code(d.Choices...)+".")
	add(d.Unsupported != nil, "**Refused:** "+code(d.Unsupported...)+".")
	add(d.Aliases != nil, "Also spelt "+code(d.Aliases...)+".")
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
