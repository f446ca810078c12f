package iceberg

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
)

// redactedFiles is how many rewritten files one commit takes.
const redactedFiles = 32

// A redaction erases the values of some fields from one changelog, whose schema has lost them:
//
//  1. Each data file that has any is replaced by one with the same rows.
//  2. The manifests, whose bounds are values too, are written anew, and all earlier snapshots expire.
//  3. The files of those snapshots are deleted, and so are orphans that have such values, and old states.
//  4. The changelog is marked.
//
// Each step can be repeated, so whoever resumes does all of it again if the mark is missing.
type redaction struct {
	lake *Sink
	// changelog is as of the cut that found the redaction due.
	changelog *Changelog
	// withheld are the files of a copy under way, which look like orphans.
	withheld  []string
	oldStates oldStates
	// outcome has each file that has been examined, with its replacement or nil.
	outcome map[string]iceberg.DataFile
}

// dueRedactions returns those that the last cut calls for.
func (l *Sink) dueRedactions() (due []*redaction) {
	for _, c := range l.state.Changelogs {
		if o := l.opened[c.Name]; o == nil || o.redactions >= c.Redactions {
			continue
		}
		r := &redaction{lake: l, changelog: c.clone(), oldStates: l.oldStates(), outcome: map[string]iceberg.DataFile{}}
		for _, g := range l.lineages {
			for _, f := range g.withheld {
				r.withheld = append(r.withheld, f.Path)
			}
		}
		due = append(due, r)
	}
	return due
}

// Redact erases the values of excluded columns from every file. It may run
// beside the sink's other methods, after Resume, but not beside itself.
func (l *Sink) Redact(ctx context.Context) error {
	l.mu.Lock()
	due, err := l.due, l.shared
	l.mu.Unlock()
	for _, r := range due {
		if failure := r.run(ctx); failure != nil {
			err = errors.Join(err, fmt.Errorf("erase the excluded columns from %s: %w", r.changelog.Name, failure))
		}
	}
	return err
}

func redactionsOf(v *version) int {
	n, _ := strconv.Atoi(v.Properties()[redactionsMark])
	return n
}

func (r *redaction) run(ctx context.Context) error {
	if !r.isDue() {
		return nil
	}
	h, err := r.current(ctx)
	if err != nil {
		return err
	}
	r.lake.cfg.Logger.InfoContext(ctx, "erasing excluded columns from the files of a changelog", "changelog", h.name.String())
	names := h.refNames()
	for _, ref := range names {
		if err := r.rewriteFiles(ctx, ref); err != nil {
			return err
		}
	}
	before, err := r.current(ctx)
	if err != nil {
		return err
	}
	for _, ref := range names {
		err := r.commit(ctx, func(h *handle) (*edit, error) {
			if !slices.Equal(h.refNames(), names) {
				return nil, errors.New("its branches or tags changed meanwhile")
			}
			return &edit{ref: ref, removed: []iceberg.DataFile{}, expiresAll: ref == table.MainBranch}, nil
		})
		if err != nil {
			return err
		}
	}
	if err := errors.Join(r.deleteFiles(ctx, before), r.deleteOldStates(ctx)); err != nil {
		return err
	}
	return r.commit(ctx, func(h *handle) (*edit, error) {
		if redactionsOf(h.version) >= r.changelog.Redactions {
			return nil, nil
		}
		return &edit{marks: iceberg.Properties{redactionsMark: strconv.Itoa(r.changelog.Redactions)}}, nil
	})
}

// refNames returns the branches and tags. The main branch comes last, so that its snapshot ends up the newest.
func (v *version) refNames() []string {
	refs := maps.Collect(v.Refs())
	delete(refs, table.MainBranch)
	return append(slices.Sorted(maps.Keys(refs)), table.MainBranch)
}

func (r *redaction) isDue() bool {
	r.lake.mu.Lock()
	defer r.lake.mu.Unlock()
	return r.lake.opened[r.changelog.Name].redactions < r.changelog.Redactions
}

// current returns a handle for reading the changelog as it is now, while the sink goes on.
func (r *redaction) current(ctx context.Context) (now *handle, err error) {
	r.lake.mu.Lock()
	defer r.lake.mu.Unlock()
	err = r.lake.opened[r.changelog.Name].use(ctx, func(h *handle) error {
		now = &handle{version: h.version, name: h.name, id: h.id, catalog: h.catalog, files: h.files}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return now, now.reload(ctx)
}

// commit edits the changelog between two cuts, and tells its readers of the new metadata.
func (r *redaction) commit(ctx context.Context, plan func(*handle) (*edit, error)) error {
	l := r.lake
	l.mu.Lock()
	defer l.mu.Unlock()
	o := l.opened[r.changelog.Name]
	err := o.use(ctx, func(h *handle) error {
		return h.commit(ctx, func() (*edit, error) { return plan(h) })
	})
	if err == nil && l.shown != nil {
		view := *l.shown
		view.Metadata = maps.Clone(view.Metadata)
		view.Metadata[r.changelog.Name] = o.file
		l.show(&view)
	}
	return err
}

// rewriteFiles replaces the data files of a branch or a tag. It looks again
// until it finds none, since another engine may be compacting them.
func (r *redaction) rewriteFiles(ctx context.Context, ref string) error {
	for again := true; again; {
		h, err := r.current(ctx)
		if err != nil {
			return err
		}
		live, err := h.liveAt(ctx, h.SnapshotByName(ref))
		if err != nil {
			return err
		}
		again = false
		for entries := range slices.Chunk(live, redactedFiles) {
			replaces := false
			for _, entry := range entries {
				replacement, err := r.examine(ctx, h, entry.DataFile())
				if err != nil {
					return err
				}
				replaces = replaces || replacement != nil
			}
			if !replaces {
				continue
			}
			again = true
			if err := r.commit(ctx, func(h *handle) (*edit, error) { return r.replacements(ctx, h, ref) }); err != nil {
				return err
			}
		}
	}
	return nil
}

// examine returns the replacement of a file, which it stores, or nil if the file needs none.
func (r *redaction) examine(ctx context.Context, h *handle, file iceberg.DataFile) (iceberg.DataFile, error) {
	if replacement, known := r.outcome[file.FilePath()]; known {
		return replacement, nil
	}
	content, err := h.files.read(ctx, file.FilePath())
	if err != nil {
		return nil, err
	}
	if holds, err := holdsValues(content, r.changelog.isErased); err != nil {
		return nil, fmt.Errorf("read %s: %w", file.FilePath(), err)
	} else if !holds {
		r.outcome[file.FilePath()] = nil
		return nil, nil
	}
	out, err := newParquetFile(h.rewritingSchema(r.changelog.Removed))
	if err != nil {
		return nil, err
	}
	if err := out.copy(ctx, content, r.changelog.redactKeys); err != nil {
		return nil, fmt.Errorf("rewrite %s: %w", file.FilePath(), err)
	}
	replacement, err := h.storeRewritten(ctx, out, file.Count())
	if err != nil {
		return nil, fmt.Errorf("rewrite %s: %w", file.FilePath(), err)
	}
	r.outcome[file.FilePath()], r.outcome[replacement.FilePath()] = replacement, nil
	return replacement, nil
}

// replacements returns the edit that swaps the files which a branch or a tag still has, or nil.
func (r *redaction) replacements(ctx context.Context, h *handle, ref string) (*edit, error) {
	live, err := h.liveAt(ctx, h.SnapshotByName(ref))
	e := &edit{ref: ref}
	for _, entry := range live {
		if replacement := r.outcome[entry.DataFile().FilePath()]; replacement != nil {
			e.removed, e.added = append(e.removed, entry.DataFile()), append(e.added, replacement)
		}
	}
	if e.removed == nil {
		return nil, err
	}
	return e, err
}

// deleteFiles deletes what an earlier version of the changelog had and it has no
// longer. It deletes an orphan only for its contents, since that may be about to be committed.
func (r *redaction) deleteFiles(ctx context.Context, before *handle) error {
	h, err := r.current(ctx)
	if err != nil {
		return err
	}
	needed, err := h.reachable(ctx, false)
	if err != nil {
		return err
	}
	expired, err := before.reachable(ctx, true)
	if err != nil {
		return err
	}
	for url := range expired {
		if !needed[url] {
			if err := h.files.delete(ctx, url); err != nil {
				return err
			}
		}
	}
	for _, folder := range []string{h.Location() + "/data", h.Location() + "/metadata"} {
		names, err := h.files.list(ctx, folder, "")
		if err != nil {
			return err
		}
		for _, name := range names {
			if url := folder + "/" + name; !needed[url] && !slices.Contains(r.withheld, url) {
				if err := r.deleteOrphan(ctx, url); err != nil {
					return err
				}
			}
		}
	}
	return h.files.deletePartial(ctx, h.Location(), r.lake.started)
}

func (r *redaction) deleteOrphan(ctx context.Context, url string) error {
	files, kind := r.lake.files, path.Ext(url)
	if kind == ".stats" || kind == ".puffin" {
		return files.delete(ctx, url)
	}
	if kind != ".parquet" && kind != ".avro" {
		return nil
	}
	content, err := files.read(ctx, url)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	// A file that cannot be parsed is of the other kind, or a list of manifests, or not yet whole.
	if holds, _ := holdsValues(content, r.changelog.isErased); holds || holdsBounds(content, r.changelog.isErased) {
		return files.delete(ctx, url)
	}
	return nil
}

// holdsBounds reports whether a manifest has the least or the greatest value of a chosen field.
func holdsBounds(manifest []byte, chosen func(id int) bool) bool {
	entries, _ := iceberg.ReadManifest(iceberg.NewManifestFile(formatVersion, "", int64(len(manifest)), 0, 0).Build(), bytes.NewReader(manifest), false)
	return slices.ContainsFunc(entries, func(entry iceberg.ManifestEntry) bool {
		file := entry.DataFile()
		return slices.ContainsFunc(slices.AppendSeq(slices.Collect(maps.Keys(file.LowerBoundValues())), maps.Keys(file.UpperBoundValues())), chosen)
	})
}

// reachable returns the files that a table's snapshots name. Those of snapshots that have expired may be gone in part.
func (h *handle) reachable(ctx context.Context, expired bool) (map[string]bool, error) {
	urls := map[string]bool{}
	failed := func(err error) bool { return err != nil && (!expired || !errors.Is(err, fs.ErrNotExist)) }
	for _, s := range h.Snapshots() {
		urls[s.ManifestList] = true
		list, err := h.list(ctx, &s)
		if failed(err) {
			return nil, err
		}
		for _, m := range list {
			if urls[m.FilePath()] {
				continue
			}
			urls[m.FilePath()] = true
			entries, err := h.entries(ctx, m)
			if failed(err) {
				return nil, err
			}
			for _, entry := range entries {
				urls[entry.DataFile().FilePath()] = true
			}
		}
	}
	for file := range h.Statistics() {
		urls[file.StatisticsPath] = true
	}
	for file := range h.PartitionStatistics() {
		urls[file.StatisticsPath] = true
	}
	return urls, nil
}

// oldStates says which states and drafts one cut has superseded. It stays true while the sink makes others.
type oldStates struct {
	location string // the meta log's
	// The name of each later state is at least nextState, and that of each later draft starts with nextDrafts, unless that is empty.
	nextState, nextDrafts string
	kept                  []string
}

func (l *Sink) oldStates() oldStates {
	marks := l.log.Properties()
	old := oldStates{location: l.log.Location(), nextState: "cut-" + l.numbered(l.state.Cut+1), kept: []string{marks[stateMark], marks[draftMark]}}
	if !l.hasCut { // A copy may follow.
		old.nextDrafts = "draft-" + l.run
	}
	return old
}

func (o oldStates) has(name string) bool {
	if strings.HasPrefix(name, "draft-") {
		return o.nextDrafts == "" || !strings.HasPrefix(name, o.nextDrafts)
	}
	return strings.HasPrefix(name, "cut-") && name < o.nextState
}

// deleteOldStates deletes the states and drafts that a crash has left in the meta log's folder, since they have the bounds of data files.
func (r *redaction) deleteOldStates(ctx context.Context) error {
	files, folder := r.lake.files, r.oldStates.location+"/metadata"
	names, err := files.list(ctx, folder, "cut-")
	if err != nil {
		return err
	}
	for _, name := range names {
		if url := folder + "/" + name; r.oldStates.has(name) && !slices.Contains(r.oldStates.kept, url) {
			if err := files.delete(ctx, url); err != nil {
				return err
			}
		}
	}
	return files.deletePartial(ctx, r.oldStates.location, r.lake.started)
}
