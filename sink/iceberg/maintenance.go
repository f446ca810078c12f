package iceberg

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"
)

const (
	// maxManifests is how many manifests a table may have before a commit merges them.
	maxManifests = 32
	// compactedFiles is how many small files of about the same size it takes to start a compaction, so that a row is
	// rewritten only a few times.
	compactedFiles = 10
	smallFileBytes = fileBytes / 4
)

// expiring returns the oldest Iceberg snapshots once there are a few too many, followed by the first that stays. It
// returns nil for a table with tags or branches, whose expiry is left to the user who made them.
func (h *handle) expiring() []table.Snapshot {
	snapshots := h.history()
	if len(snapshots) < h.keptSnapshots+max(1, h.keptSnapshots/10) || len(h.refNames()) > 1 {
		return nil
	}
	slices.SortFunc(snapshots, func(a, b table.Snapshot) int { return cmp.Compare(a.SequenceNumber, b.SequenceNumber) })
	for i, s := range snapshots[1:] {
		if s.ParentSnapshotID == nil || *s.ParentSnapshotID != snapshots[i].SnapshotID { // The table was rolled back.
			return nil
		}
	}
	return snapshots[:len(snapshots)-h.keptSnapshots+2]
}

func idsOf(snapshots []table.Snapshot) (ids []int64) {
	for _, s := range snapshots {
		ids = append(ids, s.SnapshotID)
	}
	return ids
}

// discardExpired deletes the files that each Iceberg snapshot has and the next one lacks. It gives up at the first
// failure, which only leaves files behind.
func (h *handle) discardExpired(ctx context.Context, snapshots []table.Snapshot) {
	var earlier []iceberg.ManifestFile
	for i, s := range snapshots {
		list, err := h.list(ctx, &s)
		if err != nil {
			return
		}
		var gone []string
		for _, m := range list {
			if i == 0 || m.SnapshotID() != s.SnapshotID || m.DeletedDataFiles() == 0 {
				continue
			}
			entries, err := h.entries(ctx, m)
			if err != nil {
				return
			}
			for _, entry := range entries {
				if entry.Status() == iceberg.EntryStatusDELETED && entry.SnapshotID() == s.SnapshotID {
					gone = append(gone, entry.DataFile().FilePath())
				}
			}
		}
		for _, m := range earlier {
			if !slices.ContainsFunc(list, func(later iceberg.ManifestFile) bool { return later.FilePath() == m.FilePath() }) {
				gone = append(gone, m.FilePath())
			}
		}
		earlier = list
		if i > 0 {
			h.files.discard(ctx, append(gone, snapshots[i-1].ManifestList)...)
		}
	}
}

// compact merges one set of small files, if there is such a set. The new file keeps the values of the removed fields.
func (h *handle) compact(ctx context.Context, removed []Field) error {
	return h.commit(ctx, func() (*edit, error) {
		live, err := h.live(ctx)
		small := pickSmall(live)
		if err != nil || small == nil {
			return nil, err
		}
		out, err := newParquetFile(h.rewritingSchema(removed))
		for i := 0; err == nil && i < len(small); i++ {
			var content []byte
			if content, err = h.files.read(ctx, small[i].FilePath()); err == nil {
				err = out.appendFile(ctx, content, nil)
			}
		}
		var merged iceberg.DataFile
		if err == nil {
			merged, err = h.storeRewritten(ctx, out, sum(small, iceberg.DataFile.Count))
		}
		if err != nil {
			return nil, fmt.Errorf("compact %s: %w", h.name, err)
		}
		return &edit{added: []iceberg.DataFile{merged}, removed: small}, nil
	})
}

// storeRewritten stores a file that is to replace other files, and checks that it has their number of rows.
func (h *handle) storeRewritten(ctx context.Context, out *parquetFile, rows int64) (iceberg.DataFile, error) {
	stored, err := out.store(ctx, h.files, fmt.Sprintf("%s/data/%s%s.parquet", h.Location(), compactedPrefix, uuid.New()))
	if err != nil {
		return nil, err
	}
	if stored.Rows != rows {
		return nil, fmt.Errorf("%d rows have become %d", rows, stored.Rows)
	}
	described, err := describeFiles([]dataFile{stored})
	if err != nil {
		return nil, err
	}
	return described[0], nil
}

// pickSmall groups the small files by the order of magnitude of their row counts. It returns the files of the lowest
// group that has enough of them, oldest first.
func pickSmall(live []iceberg.ManifestEntry) []iceberg.DataFile {
	slices.SortStableFunc(live, func(a, b iceberg.ManifestEntry) int { return cmp.Compare(a.SequenceNum(), b.SequenceNum()) })
	tiers := map[int][]iceberg.DataFile{}
	for _, entry := range live {
		if file := entry.DataFile(); file.FileSizeBytes() < smallFileBytes {
			tier := int(math.Log10(float64(max(file.Count(), 1000))))
			tiers[tier] = append(tiers[tier], file)
		}
	}
	for _, tier := range slices.Sorted(maps.Keys(tiers)) {
		if files := tiers[tier]; len(files) >= compactedFiles {
			for sum(files, iceberg.DataFile.FileSizeBytes) > fileBytes {
				files = files[:len(files)-1]
			}
			return files
		}
	}
	return nil
}
