package iceberg

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/retry"
)

const (
	// formatVersion is the version of Iceberg's table format.
	formatVersion = 2
	// commitAttempts bounds the retries of a commit that conflicts with a command's, the mirror's or another engine's.
	// Each attempt lengthens the longest random pause before the next by conflictPause.
	commitAttempts, conflictPause = 20, 10 * time.Millisecond
)

// A handle is an Iceberg table that is open for reading or writing. It is not safe for concurrent use.
type handle struct {
	*version
	name    Name
	id      uuid.UUID
	catalog catalog
	files   *files
	// keptSnapshots is how many Iceberg snapshots stay when older ones expire.
	keptSnapshots int
	// manifests caches the entries of the manifests that liveAt last read, by path.
	manifests map[string][]iceberg.ManifestEntry
}

func (v *version) head() *int64 {
	if s := v.CurrentSnapshot(); s != nil {
		return &s.SnapshotID
	}
	return nil
}

// An edit describes one commit, which always makes an Iceberg snapshot.
type edit struct {
	// ref is the branch or the tag that moves, or empty for the main branch.
	ref string
	// If removed is not nil, the Iceberg snapshot gets a single new manifest.
	added, removed []iceberg.DataFile
	// expiresAll removes every Iceberg snapshot that is not the head of a branch or a tag.
	expiresAll bool
	// endsPending removes the pendingBranch.
	endsPending bool
	// schema is nil if it does not change.
	schema *iceberg.Schema
	// properties go into both the table's properties and the summary of the Iceberg snapshot. The summary leaves out
	// the large ones, since the metadata has a summary for each Iceberg snapshot.
	properties iceberg.Properties
}

func (e *edit) refName() string { return cmp.Or(e.ref, table.MainBranch) }

// moveRef points a branch or a tag at an Iceberg snapshot, and keeps its retention settings.
func (v *version) moveRef(name string, snapshot int64) table.Update {
	ref := maps.Collect(v.Refs())[name]
	return table.NewSetSnapshotRefUpdate(name, snapshot, cmp.Or(ref.SnapshotRefType, table.BranchRef),
		orUnset(ref.MaxRefAgeMs), orUnset(ref.MaxSnapshotAgeMs), orUnset(ref.MinSnapshotsToKeep))
}

// orUnset returns 0 for a limit that is not set, which is the only value that a request to a REST catalog leaves out.
func orUnset[T int | int64](limit *T) T {
	if limit == nil {
		return 0
	}
	return *limit
}

// removeSnapshots returns one update for each Iceberg snapshot, since older Java catalogs refuse an update with several.
func removeSnapshots(ids ...int64) (updates []table.Update) {
	for _, id := range ids {
		updates = append(updates, table.NewRemoveSnapshotsUpdate([]int64{id}, false))
	}
	return updates
}

// supersededBy returns the Iceberg snapshots at which no branch or tag points after an edit.
func (v *version) supersededBy(e *edit) []int64 {
	ids := idsOf(v.Snapshots())
	for name, ref := range v.Refs() {
		if name != e.refName() {
			ids = slices.DeleteFunc(ids, func(id int64) bool { return id == ref.SnapshotID })
		}
	}
	return ids
}

func (h *handle) reload(ctx context.Context) error {
	v, err := h.catalog.load(ctx, h.name)
	if err == nil && (v == nil || v.TableUUID() != h.id) {
		return droppedError(h.name)
	}
	if err == nil {
		h.version = v
	}
	return err
}

// commit commits the edit that plan returns. After a conflict it reloads the table and calls plan again, and it ends if
// plan returns no edit. So plan must tell a commit whose response was lost from one that failed.
func (h *handle) commit(ctx context.Context, plan func() (*edit, error)) error {
	return h.untilCurrent(ctx, func() error {
		e, err := plan()
		if e == nil || err != nil {
			return err
		}
		return h.try(ctx, e)
	})
}

// untilCurrent calls work again, on the table's latest version, for as long as it fails because its version is outdated. That
// shows as a conflict, or as a missing file once another engine has expired the version's Iceberg snapshot.
func (h *handle) untilCurrent(ctx context.Context, work func() error) error {
	for attempt := 1; ; attempt++ {
		failure, outdated := work(), h.file
		isMissing := errors.Is(failure, fs.ErrNotExist)
		if !isMissing && !errors.Is(failure, errConflict) {
			return failure
		}
		if attempt == commitAttempts {
			return fmt.Errorf("%w: other writers keep changing %s", ErrUnavailable, h.name)
		}
		if err := retry.Sleep(ctx, rand.N(time.Duration(attempt)*conflictPause)); err != nil {
			return err
		}
		if err := h.reload(ctx); err != nil {
			return err
		}
		if isMissing && h.file == outdated {
			return failure
		}
	}
}

func (h *handle) try(ctx context.Context, e *edit) error {
	var updates []table.Update
	schema := h.CurrentSchema()
	if e.schema != nil && !e.schema.Equals(schema) {
		id := 0
		for _, s := range h.Schemas() {
			id = max(id, s.ID+1)
		}
		schema = iceberg.NewSchema(id, e.schema.Fields()...)
		// The table has had this schema before if, for example, a column was renamed and renamed back.
		if i := slices.IndexFunc(h.Schemas(), schema.Equals); i >= 0 {
			schema = h.Schemas()[i]
		} else {
			updates = append(updates, table.NewAddSchemaUpdate(schema))
		}
		updates = append(updates, table.NewSetCurrentSchemaUpdate(schema.ID))
	}
	snapshot, err := h.writeSnapshot(ctx, h.SnapshotByName(e.refName()), e, schema)
	if err != nil {
		return err
	}
	updates = append(updates, table.NewAddSnapshotUpdate(snapshot), h.moveRef(e.refName(), snapshot.SnapshotID))
	if e.properties != nil {
		updates = append(updates, table.NewSetPropertiesUpdate(e.properties))
	}
	var pending *table.Snapshot
	if e.endsPending {
		pending, updates = h.pendingSnapshot(), append(updates, h.removePending()...)
	}
	var expired []table.Snapshot
	if e.expiresAll {
		updates = append(updates, removeSnapshots(h.supersededBy(e)...)...)
	} else if expired = h.expiring(); len(expired) > 0 {
		updates = append(updates, removeSnapshots(idsOf(expired[:len(expired)-1])...)...)
	}
	next, err := h.catalog.commit(ctx, h.name, h.version, updates)
	if err == nil {
		h.version = next
		h.discardExpired(ctx, expired)
		h.discardManifests(ctx, pending)
	}
	return err
}

func (h *handle) list(ctx context.Context, s *table.Snapshot) ([]iceberg.ManifestFile, error) {
	if s == nil {
		return nil, nil
	}
	encoded, err := h.files.read(ctx, s.ManifestList)
	if err != nil {
		return nil, err
	}
	return iceberg.ReadManifestList(bytes.NewReader(encoded))
}

func (h *handle) entries(ctx context.Context, m iceberg.ManifestFile) ([]iceberg.ManifestEntry, error) {
	if entries, known := h.manifests[m.FilePath()]; known {
		return entries, nil
	}
	encoded, err := h.files.read(ctx, m.FilePath())
	if err != nil {
		return nil, err
	}
	return iceberg.ReadManifest(m, bytes.NewReader(encoded), false)
}

// live returns the entries of the data files in the current Iceberg snapshot.
func (h *handle) live(ctx context.Context) ([]iceberg.ManifestEntry, error) {
	return h.liveAt(ctx, h.CurrentSnapshot())
}

func (h *handle) liveAt(ctx context.Context, s *table.Snapshot) (live []iceberg.ManifestEntry, err error) {
	list, err := h.list(ctx, s)
	if err != nil {
		return nil, err
	}
	read := map[string][]iceberg.ManifestEntry{}
	for _, m := range list {
		if m.ManifestContent() != iceberg.ManifestContentData {
			return nil, check.Errorf("another engine has deleted rows of %s, which must only grow", h.name).
				WithFix("roll it back, or drop it and run once with --recopy")
		}
		if read[m.FilePath()], err = h.entries(ctx, m); err != nil {
			return nil, err
		}
		for _, entry := range read[m.FilePath()] {
			if entry.Status() != iceberg.EntryStatusDELETED {
				live = append(live, entry)
			}
		}
	}
	h.manifests = read
	return live, nil
}

// writeSnapshot stores the manifest and the manifest list of an edit's Iceberg snapshot. If the edit removes files, or
// the table has many manifests, it merges them all into one.
func (h *handle) writeSnapshot(ctx context.Context, parent *table.Snapshot, e *edit, schema *iceberg.Schema) (*table.Snapshot, error) {
	s := &table.Snapshot{
		SnapshotID: rand.Int64(), SequenceNumber: h.LastSequenceNumber() + 1,
		TimestampMs: max(time.Now().UnixMilli(), h.LastUpdatedMillis()), SchemaID: &schema.ID, Summary: summary(parent, e),
	}
	if parent != nil {
		s.ParentSnapshotID = &parent.SnapshotID
	}
	list, err := h.list(ctx, parent)
	if err != nil {
		return nil, err
	}
	var entries []iceberg.ManifestEntry
	if e.removed != nil || len(list) >= maxManifests {
		live, err := h.liveAt(ctx, parent)
		if err != nil {
			return nil, err
		}
		for _, entry := range live {
			status, by := iceberg.EntryStatusEXISTING, entry.SnapshotID()
			if slices.ContainsFunc(e.removed, func(f iceberg.DataFile) bool { return f.FilePath() == entry.DataFile().FilePath() }) {
				status, by = iceberg.EntryStatusDELETED, s.SnapshotID
			}
			entries = append(entries, iceberg.NewManifestEntry(status, &by, new(entry.SequenceNum()), entry.FileSequenceNum(), entry.DataFile()))
		}
		list = nil
	}
	for _, file := range e.added {
		entries = append(entries, iceberg.NewManifestEntry(iceberg.EntryStatusADDED, &s.SnapshotID, nil, nil, file))
	}
	var encoded bytes.Buffer
	if entries != nil {
		path := fmt.Sprintf("%s/metadata/%s-m0.avro", h.Location(), uuid.New())
		manifest, err := iceberg.WriteManifest(path, &encoded, formatVersion, *iceberg.UnpartitionedSpec, schema, s.SnapshotID, entries)
		if err == nil {
			err = h.files.create(ctx, path, encoded.Bytes())
		}
		if err != nil {
			return nil, err
		}
		list = append(list, manifest)
		encoded.Reset()
	}
	s.ManifestList = fmt.Sprintf("%s/metadata/snap-%d-1-%s.avro", h.Location(), s.SnapshotID, uuid.New())
	if err := iceberg.WriteManifestList(formatVersion, &encoded, s.SnapshotID, s.ParentSnapshotID, &s.SequenceNumber, 0, list); err != nil {
		return nil, err
	}
	return s, h.files.create(ctx, s.ManifestList, encoded.Bytes())
}

func summary(parent *table.Snapshot, e *edit) *table.Summary {
	s := &table.Summary{Operation: table.OpAppend, Properties: iceberg.Properties{}}
	for name, value := range e.properties {
		if !slices.Contains(stateProperties, name) && !strings.HasPrefix(name, registerPrefix) {
			s.Properties[name] = value
		}
	}
	if e.removed != nil {
		s.Operation = table.OpReplace
	}
	var before iceberg.Properties
	if parent != nil && parent.Summary != nil {
		before = parent.Summary.Properties
	}
	for _, count := range []struct {
		name, gone string
		of         func(iceberg.DataFile) int64
	}{
		{"data-files", "deleted", func(iceberg.DataFile) int64 { return 1 }},
		{"records", "deleted", iceberg.DataFile.Count},
		{"files-size", "removed", iceberg.DataFile.FileSizeBytes},
	} {
		total, _ := strconv.ParseInt(before["total-"+count.name], 10, 64)
		added, removed := sum(e.added, count.of), sum(e.removed, count.of)
		for how, n := range map[string]int64{"added": added, count.gone: removed, "total": total + added - removed} {
			s.Properties[how+"-"+count.name] = strconv.FormatInt(n, 10)
		}
	}
	for _, name := range []string{"total-delete-files", "total-position-deletes", "total-equality-deletes"} {
		s.Properties[name] = "0"
	}
	return s
}

func sum[T any](items []T, of func(T) int64) (total int64) {
	for _, item := range items {
		total += of(item)
	}
	return total
}
