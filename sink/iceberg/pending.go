package iceberg

import (
	"context"
	"fmt"
	"math"
	"path"
	"slices"

	"github.com/apache/iceberg-go/table"

	"github.com/tailrace-cdc/tailrace/internal/retry"
)

// pendingBranch lists a changelog's pending files: those of an unfinished snapshot, which no reader may see yet. A
// snapshot can take days, and another engine would remove them as orphans meanwhile. The branch has a single Iceberg
// snapshot, without a parent, and is removed with it once the files are in the main branch.
const pendingBranch = "tailrace_pending"

// pendingSnapshot returns the Iceberg snapshot of the pendingBranch, or nil.
func (v *version) pendingSnapshot() *table.Snapshot { return v.SnapshotByName(pendingBranch) }

// history returns the Iceberg snapshots, except for that of the pendingBranch.
func (v *version) history() []table.Snapshot {
	pending := v.pendingSnapshot()
	return slices.DeleteFunc(slices.Clone(v.Snapshots()), func(s table.Snapshot) bool { return pending != nil && s.SnapshotID == pending.SnapshotID })
}

// removePending returns the updates that remove the pendingBranch, if there is one.
func (v *version) removePending() []table.Update {
	pending := v.pendingSnapshot()
	if pending == nil {
		return nil
	}
	return append([]table.Update{table.NewRemoveSnapshotRefUpdate(pendingBranch)}, removeSnapshots(pending.SnapshotID)...)
}

// setPending makes the pendingBranch list exactly the given files, or removes it if there are none.
func (h *handle) setPending(ctx context.Context, files []dataFile) error {
	files = slices.Clone(files)
	for i := range files {
		files[i].Bounds = nil // A redaction would have to erase them.
	}
	described, err := describeFiles(files)
	if err != nil {
		return err
	}
	return h.untilCurrent(ctx, func() error {
		replaced, updates := h.pendingSnapshot(), h.removePending()
		if described != nil {
			snapshot, err := h.writeSnapshot(ctx, nil, &edit{added: described}, h.CurrentSchema())
			if err != nil {
				return err
			}
			updates = append(updates, table.NewAddSnapshotUpdate(snapshot),
				table.NewSetSnapshotRefUpdate(pendingBranch, snapshot.SnapshotID, table.BranchRef, math.MaxInt64, 0, 0))
		}
		if updates == nil {
			return nil
		}
		next, err := h.catalog.commit(ctx, h.name, h.version, updates)
		if err == nil {
			h.version = next
			h.discardManifests(ctx, replaced)
		}
		return err
	})
}

// discardManifests deletes the manifests and the manifest list of an Iceberg snapshot, which may be nil, that shared
// them with no other.
func (h *handle) discardManifests(ctx context.Context, s *table.Snapshot) {
	if s == nil {
		return
	}
	list, _ := h.list(ctx, s) // A leftover file does no harm.
	for _, m := range list {
		h.files.discard(ctx, m.FilePath())
	}
	h.files.discard(ctx, s.ManifestList)
}

// pendingFiles returns the files that are stored, and that no checkpoint has yet, by the name of their changelog.
func (s *Sink) pendingFiles() map[string][]dataFile {
	pending := map[string][]dataFile{}
	for name, files := range s.added {
		pending[name] = slices.Clone(files)
	}
	for _, g := range s.lineages {
		if name := g.changelog.Name.String(); g.pending != nil {
			pending[name] = append(pending[name], g.pending...)
		}
	}
	return pending
}

// listPending brings each changelog's pendingBranch up to date. A catalog that has no branches gets only a warning,
// since checkPending notices a file that is gone.
func (s *Sink) listPending(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	pending := s.pendingFiles()
	var outdated []*Changelog
	for _, c := range s.state.Changelogs {
		o, files := s.opened[c.Name], pending[c.Name.String()]
		if o == nil {
			continue
		}
		paths := pathsOf(files)
		if o.unlisted || !slices.Equal(paths, o.pending) || (paths == nil && o.hasPendingBranch) {
			outdated, o.pending = append(outdated, c), paths
		}
	}
	return s.forEachChangelog(ctx, outdated, func(ctx context.Context, c *Changelog, h *handle) error {
		refusal := h.setPending(ctx, pending[c.Name.String()])
		if s.opened[c.Name].unlisted = refusal != nil; refusal == nil {
			return nil
		}
		if err := h.reload(ctx); err != nil {
			return err
		}
		s.warnOfPending.Do(func() {
			s.cfg.Logger.WarnContext(ctx, "cannot list the files of an unfinished snapshot in a branch, so the snapshot starts over if another engine removes them as orphans",
				"changelog", c.Name.String(), "error", refusal)
		})
		return nil
	})
}

// checkPending fails if the open checkpoint is about to commit a file that was pending, and has been deleted. The next
// attempt then takes the snapshot again.
func (s *Sink) checkPending(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.state.Changelogs {
		o := s.opened[c.Name]
		if o == nil || o.pending == nil {
			continue
		}
		missing, err := s.missingFiles(ctx, o, s.added[c.Name.String()])
		if err != nil {
			return err
		}
		if missing != nil {
			return retry.Transient(fmt.Errorf("the file %s of an unfinished snapshot was deleted, probably as an orphan", missing[0]))
		}
	}
	return nil
}

// missingFiles returns the paths of those of a changelog's data files that do not exist.
func (s *Sink) missingFiles(ctx context.Context, o *openedChangelog, files []dataFile) (missing []string, err error) {
	paths := pathsOf(files)
	if paths == nil {
		return nil, nil
	}
	first := path.Base(paths[0])
	stored, err := s.files.list(ctx, o.location+"/data", first[:len(first)-1])
	if err != nil {
		return nil, err
	}
	for _, file := range paths {
		if _, found := slices.BinarySearch(stored, path.Base(file)); !found {
			missing = append(missing, file)
		}
	}
	return missing, nil
}

// pathsOf returns the paths of files, sorted.
func pathsOf(files []dataFile) (paths []string) {
	for _, f := range files {
		paths = append(paths, f.Path)
	}
	slices.Sort(paths)
	return paths
}
