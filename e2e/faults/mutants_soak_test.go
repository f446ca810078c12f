//go:build interop && soak

package faults

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/testserver/child"
)

// A mutant is the product with one piece of a file replaced.
type mutant struct {
	name, file, sound, broken string
	// verdict matches what the short form has to say of it, on a path.
	path    path
	verdict string
}

var mutants = []mutant{
	{
		"the slot is confirmed before the batch is stored", "internal/mirror/pipeline/pipeline.go",
		"if err := r.Sink.Cut(ctx, at); err != nil {", "r.Source.Confirm(at.Position)\nif err := r.Sink.Cut(ctx, at); err != nil {",
		direct, "lost its place: ",
	},
	{
		"an offset is stored before its records are", "internal/connect/task/output.go",
		"cmp.Or(o.client.Flush(ctx), o.err())", "o.err()",
		topics, "row .*: lost",
	},
	{
		"the sink commits what is in open files", "sink/s3/partition.go",
		"at.Offset = segments[0].first", "_ = segments",
		s3Sink, "lost: .* in no object",
	},
	{
		"an open checkpoint is committed to a changelog again", "sink/iceberg/checkpoint.go",
		"if checkpointOf(h.version) >= state.Checkpoint {", "if checkpointOf(h.version) > state.Checkpoint {",
		iceberg, "((row .*: )?repeated: |lost its place: .*_changes was dropped from the catalog, or rolled back)", // a start counts the rows, and may come before a reader
	},
}

func TestBrokenProductIsCaught(t *testing.T) {
	for _, m := range mutants {
		t.Run(m.name, func(t *testing.T) {
			cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run", "^TestFaultsAroundEachCommit$/^"+m.path.name+"$")
			cmd.Env = append(os.Environ(), "GOFLAGS="+os.Getenv("GOFLAGS")+" -overlay="+m.overlay(t))
			child.Tether(cmd)
			output, err := cmd.CombinedOutput()
			verdict := regexp.MustCompile(`\.go:\d+: ` + m.verdict + ".*").Find(output)
			if err == nil || verdict == nil {
				t.Fatalf("want a failure with %q, got %v:\n%s", m.verdict, err, output)
			}
			t.Logf("%s", verdict)
		})
	}
}

// overlay returns a file that has go build make the mutant.
func (m mutant) overlay(t *testing.T) string {
	original, err := filepath.Abs(filepath.Join("..", "..", m.file))
	must(t, err)
	text, err := os.ReadFile(original)
	must(t, err)
	if n := strings.Count(string(text), m.sound); n != 1 {
		t.Fatalf("%s has %q %d times; fit the mutant to it", m.file, m.sound, n)
	}
	dir := t.TempDir()
	changed, overlay := filepath.Join(dir, "mutant.go"), filepath.Join(dir, "overlay.json")
	must(t, os.WriteFile(changed, []byte(strings.Replace(string(text), m.sound, m.broken, 1)), 0o600))
	encoded, err := json.Marshal(map[string]any{"Replace": map[string]string{original: changed}})
	must(t, err)
	must(t, os.WriteFile(overlay, encoded, 0o600))
	return overlay
}
