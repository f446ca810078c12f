package iceberg

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"
)

// deleteOrphan deletes a file that is not among the needed ones, if it may hold erased values. The files that an
// interrupted redaction had yet to delete are orphans to the next one.
func (r *redaction) deleteOrphan(ctx context.Context, h *handle, needed map[string]bool, url string) error {
	kind := path.Ext(url)
	if kind == ".stats" || kind == ".puffin" {
		return h.files.delete(ctx, url)
	}
	if kind != ".parquet" && kind != ".avro" {
		return nil
	}
	content, err := h.files.read(ctx, url)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	// Parse errors are ignored: each file fails one of the two parsers, and a manifest list or an incomplete file fails
	// both.
	holds, _ := holdsValues(content, r.changelog.isErased)
	holds = holds || holdsBounds(content, r.changelog.isErased) || r.holdsKeys(ctx, h, content)
	if !holds {
		holds, err = boundsKeysOfDeletedFile(ctx, h, needed, content)
	}
	if !holds {
		return err
	}
	return h.files.delete(ctx, url)
}

// holdsKeys reports whether another engine's data file has an erased value in _key.
func (r *redaction) holdsKeys(ctx context.Context, h *handle, content []byte) (holds bool) {
	if !isForeign(content) {
		return false
	}
	discarded, err := newParquetFile(h.rewritingSchema(r.changelog.Removed))
	if err != nil {
		return false
	}
	_ = discarded.appendFile(ctx, content, func(written *iceberg.Schema, batch arrow.RecordBatch) arrow.RecordBatch {
		redacted := r.changelog.redactKeys(written, batch, true)
		at := slices.IndexFunc(written.Fields(), func(f iceberg.NestedField) bool { return f.ID == keyField })
		holds = holds || (at >= 0 && !array.Equal(batch.Column(at), redacted.Column(at)))
		return redacted
	})
	return holds
}

// boundsKeysOfDeletedFile reports whether a manifest has the minimum or the maximum _key of a data file that no longer
// exists. No engine can be about to commit such a manifest.
func boundsKeysOfDeletedFile(ctx context.Context, h *handle, needed map[string]bool, manifest []byte) (bool, error) {
	for _, file := range filesIn(manifest) {
		if needed[file.FilePath()] || !hasBounds(file, func(id int) bool { return id == keyField }) {
			continue
		}
		if _, err := h.files.read(ctx, file.FilePath()); errors.Is(err, fs.ErrNotExist) {
			return true, nil
		} else if err != nil {
			return false, err
		}
	}
	return false, nil
}

// holdsBounds reports whether a manifest has the minimum or the maximum of a chosen field.
func holdsBounds(manifest []byte, chosen func(id int) bool) bool {
	return slices.ContainsFunc(filesIn(manifest), func(file iceberg.DataFile) bool { return hasBounds(file, chosen) })
}

func hasBounds(file iceberg.DataFile, chosen func(id int) bool) bool {
	return slices.ContainsFunc(slices.AppendSeq(slices.Collect(maps.Keys(file.LowerBoundValues())), maps.Keys(file.UpperBoundValues())), chosen)
}

// filesIn returns the data files that a manifest lists, or nothing if the content is not a manifest.
func filesIn(manifest []byte) (files []iceberg.DataFile) {
	file := iceberg.NewManifestFile(formatVersion, "", int64(len(manifest)), 0, 0).Build()
	entries, _ := iceberg.ReadManifest(file, bytes.NewReader(manifest), false)
	for _, entry := range entries {
		files = append(files, entry.DataFile())
	}
	return files
}
