package iceberg

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/iceberg-go"
)

// toFormat1 moves a meta log's States and its snapshot checkpoint into files, as format 1 has them.
func toFormat1(t *testing.T, target Target) {
	t.Helper()
	ctx := t.Context()
	r, log, err := target.findLog(ctx)
	must(t, err)
	properties := iceberg.Properties{formatProperty: "1"}
	for i, name := range stateProperties {
		if encoded := log.Properties()[name]; encoded != "" {
			var content json.RawMessage
			properties[name] = fmt.Sprintf("%s/metadata/cut-%d.stats", log.Location(), i)
			must(t, decodeProperty(ctx, r.files, encoded, &content))
			must(t, r.files.create(ctx, properties[name], content))
		}
	}
	if properties[intentProperty] == "" {
		properties[intentProperty] = properties[stateProperty]
	}
	must(t, log.try(ctx, &edit{properties: properties}))
}

// migrate resumes a target of format 1, which must leave none of that format's files.
func migrate(t *testing.T, target Target) {
	t.Helper()
	s, err := resumeSink(t.Context(), target)
	must(t, err)
	s.Close()
	if left, _ := filepath.Glob(filepath.Join(target.Root.Path, target.Log, LogTable, "metadata", "*.stats")); left != nil {
		t.Errorf("the migration has left %q", left)
	}
}

func TestAnIncompleteCheckpointOfFormat1IsCompleted(t *testing.T) {
	t.Parallel()
	target := inFolder(t.TempDir())
	countUpToAnIntent(t, target)
	toFormat1(t, target)
	r, _ := NewReader(t.Context(), target)
	if view, err := r.View(t.Context()); err != nil || view.Position.Token != "2" {
		t.Fatalf("a reader finds %+v: %v", view, err)
	}
	migrate(t, target)
	mustHaveCounted(t, target, 2)
}

func TestASnapshotCheckpointOfFormat1IsKept(t *testing.T) {
	t.Parallel()
	for _, lost := range []bool{false, true} {
		ctx, target := t.Context(), inFolder(t.TempDir())
		s, err := resumeSink(ctx, target)
		must(t, err)
		at := draftNumbers(t, s)
		toFormat1(t, target)
		if lost {
			must(t, os.Remove(filepath.Join(target.Root.Path, target.Log, LogTable, "metadata", "cut-2.stats")))
		}
		migrate(t, target)
		s, err = resumeSink(ctx, target)
		must(t, err)
		if (s.partial == nil) != lost {
			t.Fatalf("lost is %t, and the snapshot checkpoint is %v", lost, s.partial)
		}
		if !lost {
			must(t, s.ResumeCopy(ctx))
			must(t, s.Cut(ctx, at))
			mustHaveCounted(t, target, 1)
		}
	}
}

func TestOnlyManifestsHoldTheBoundsOfAColumn(t *testing.T) {
	t.Parallel()
	ctx, target := t.Context(), inFolder(t.TempDir())
	must(t, count(ctx, target, 1, nil))
	s, err := resumeSink(ctx, target)
	must(t, err)
	if bounds := s.state.Added["s.a_changes"][0].Bounds; len(bounds) != 1 || bounds[positionField][0] == 0 {
		t.Errorf("the stored State has the bounds %v", bounds)
	}
	live, err := s.opened[Name{"s", "a_changes"}].handle.live(ctx)
	must(t, err)
	if bounds := live[len(live)-1].DataFile().LowerBoundValues(); bounds[len(headerFields)+1] == nil {
		t.Errorf("the manifest has the bounds %v", bounds)
	}
}
