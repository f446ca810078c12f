package iceberg

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// An interrupted redaction leaves behind what another engine's compaction has written: a file that has the secret only in
// _key, and a manifest with that file's bounds.
func TestRedactionDeletesAnotherEnginesOrphansThatHaveAnErasedKey(t *testing.T) {
	t.Parallel()
	ctx, target := t.Context(), inFolder(t.TempDir())
	s, err := resumeSink(ctx, target)
	must(t, err)
	for version, key := range [][]int{{0, 1}, {0}} {
		a := tableOfNumbers("a")
		a.Version, a.Copy, a.Key = version+1, version+1, key
		a.Columns = append(a.Columns, envelope.Column{ID: 2, Name: "secret", Type: envelope.Type{Kind: envelope.Text}})
		row := numberFor(a, 1, uint64(2*version+1))
		row.After = append(row.After, envelope.Value{State: envelope.Present, Text: []byte("hunter2")})
		must(t, errors.Join(s.Copy(ctx), s.Write(ctx, numberFor(a, 0, uint64(2*version))), s.Write(ctx, row), s.Cut(ctx, envelope.Checkpoint{Tables: []*envelope.Table{a}})))
	}
	must(t, s.Cut(ctx, envelope.Checkpoint{}))
	s.Close()

	s, err = resumeSink(ctx, target, "s.a.secret")
	must(t, err)
	defer s.Close()
	must(t, s.ApplyConfig(ctx))
	h := s.opened[Name{"s", "a_changes"}].handle
	var orphans [][]string // the first snapshot's data file and manifest, and then the second's
	for _, original := range dataFilesOf(target, "a_changes") {
		content, err := os.ReadFile(original)
		must(t, err)
		out, err := newParquetFile(h.CurrentSchema())
		must(t, err)
		must(t, out.appendFile(ctx, content, nil))
		compacted, err := h.storeRewritten(ctx, out, 2)
		must(t, err)
		path := strings.TrimPrefix(compacted.FilePath(), "file://")
		content, err = os.ReadFile(path)
		must(t, errors.Join(err, os.WriteFile(path, bytes.ReplaceAll(content, []byte(createdBy), []byte("stranger")), 0o600)))

		described, err := iceberg.NewDataFileBuilder(*iceberg.UnpartitionedSpec, iceberg.EntryContentData, compacted.FilePath(), iceberg.ParquetFile, nil, nil, nil, 2, 1)
		must(t, err)
		bounded := described.LowerBoundValues(map[int][]byte{keyField: []byte("[1")}).Build()
		snapshot, err := h.writeSnapshot(ctx, nil, &edit{added: []iceberg.DataFile{bounded}}, h.CurrentSchema())
		must(t, err)
		manifests, err := h.list(ctx, snapshot)
		must(t, err)
		orphans = append(orphans, []string{path, strings.TrimPrefix(manifests[0].FilePath(), "file://")})
	}
	must(t, s.Redact(ctx))
	for i, secret := range []bool{true, false} { // The second pair may be about to be committed.
		for _, path := range orphans[i] {
			if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) != secret {
				t.Errorf("%s has the secret: %t, and gives %v", filepath.Base(path), secret, err)
			}
		}
	}
}
