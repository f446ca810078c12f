package peer

import (
	"bytes"
	"context"
	_ "embed" // for the script
	"encoding/hex"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

//go:embed readers.py
var readersScript string

// ReadFile has fastavro or pyarrow read a file, and returns a line of JSON for
// each row, spelt as Connect's JSON converter would.
func ReadFile(ctx context.Context, path string) ([]byte, error) {
	return runPython(ctx, readersScript, path)
}

// ReadMessages has fastavro read messages in Confluent's wire format, with the schemas of the registry at a URL. It
// returns the JSON of each, as ReadFile does. It writes a file in the given folder.
func ReadMessages(ctx context.Context, registry, dir string, messages [][]byte) ([][]byte, error) {
	var lines []byte
	for _, message := range messages {
		lines = append(hex.AppendEncode(lines, message), '\n')
	}
	path := filepath.Join(dir, "messages.hex")
	if err := os.WriteFile(path, lines, 0o600); err != nil {
		return nil, err
	}
	output, err := runPython(ctx, readersScript, path, registry)
	return slices.Collect(bytes.Lines(output)), err
}

// runPython returns what a script prints.
func runPython(ctx context.Context, script string, args ...string) ([]byte, error) {
	python, err := pythonWith(ctx, "fakesnow", requirements) // which has pyarrow as it is
	if err != nil {
		return nil, err
	}
	var trace bytes.Buffer
	cmd := exec.CommandContext(ctx, python, append([]string{"-c", script}, args...)...)
	cmd.Stderr = &trace
	rows, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("read %s: %w\n%s", args[0], err, &trace)
	}
	return rows, nil
}
