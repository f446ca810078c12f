package peer

import (
	"bytes"
	"context"
	_ "embed" // for the Java source
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/tailrace-cdc/tailrace/internal/connect/converter/convertertest"
)

//go:embed Converters.java
var convertersSource []byte

// Convert puts trials through Connect's and Debezium's converters, with
// Apicurio's Avro mapping in the place of Confluent's, from which it derives.
func Convert(ctx context.Context, trials []convertertest.Trial) ([]convertertest.Outcome, error) {
	lib, err := jars(ctx, "converters", slf4j, "org.apache.kafka:connect-runtime:"+kafkaVersion,
		"org.apache.kafka:connect-json:"+kafkaVersion, "org.apache.kafka:connect-api:"+kafkaVersion, "org.apache.kafka:kafka-clients:"+kafkaVersion,
		"io.debezium:debezium-connector-postgres:"+releases["3.7"].debezium, "io.apicurio:apicurio-registry-utils-converter:2.6.13.Final")
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "tailrace-converters-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	source := filepath.Join(dir, "Converters.java")
	if err := os.WriteFile(source, convertersSource, 0o600); err != nil {
		return nil, err
	}
	input, err := json.Marshal(trials)
	if err != nil {
		return nil, err
	}

	var log bytes.Buffer
	cmd := exec.CommandContext(ctx, "java", javaArgs(lib, "-Duser.timezone=UTC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=error", source)...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &log
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("run Converters.java: %w\n%s", err, &log)
	}
	var outcomes []convertertest.Outcome
	err = json.Unmarshal(output, &outcomes)
	return outcomes, err
}
