package iceberg

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/apache/iceberg-go"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
)

// A draft is all that a writer knew in the middle of a copy. The cut that ends the copy removes it.
type draft struct {
	State    *State                  `json:"state"`
	Expected []*Changelog            `json:"expected"`
	Lineages map[string]draftLineage `json:"lineages"`
	// Files are by the name of their changelog.
	Files    map[string][]dataFile `json:"files"`
	Position envelope.Position     `json:"position"`
	Tables   []*envelope.Table     `json:"tables"`
}

type draftLineage struct {
	Changelog Name  `json:"changelog"`
	Copy      int64 `json:"copy"`
	Last      int64 `json:"last"`
}

func (d *draft) paths() (paths []string) {
	for _, files := range d.Files {
		for _, f := range files {
			paths = append(paths, f.Path)
		}
	}
	return paths
}

func (d *draft) has(c *Changelog, path string) bool {
	return d != nil && slices.ContainsFunc(d.Files[c.Name.String()], func(f dataFile) bool { return f.Path == path })
}

// Draft implements sink.Sink.
func (l *Sink) Draft(ctx context.Context, at envelope.Checkpoint) error {
	if err := l.storeLanes(ctx, anyLane); err != nil {
		return err
	}
	d := draft{State: l.state, Expected: l.expected, Lineages: map[string]draftLineage{}, Files: l.added, Position: at.Position, Tables: at.Tables}
	for name, g := range l.lineages {
		d.Lineages[name] = draftLineage{g.changelog.Name, g.copy, g.last}
	}
	earlier, file := l.log.Properties()[draftMark], fmt.Sprintf("%s/metadata/draft-%s-%d.stats", l.log.Location(), l.run, l.state.NextPosition)
	encoded, err := json.Marshal(d)
	if err == nil {
		err = l.files.create(ctx, file, encoded)
	}
	if err == nil {
		err = l.record(ctx, iceberg.Properties{draftMark: file}, nil)
	}
	if err == nil && earlier != "" && earlier != file {
		l.files.discard(ctx, earlier)
	}
	return err
}

// readDraft returns nil if there is none.
func (l *Sink) readDraft(ctx context.Context) (d *draft, err error) {
	file := l.log.Properties()[draftMark]
	if file == "" {
		return nil, nil
	}
	encoded, err := l.files.read(ctx, file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if json.Unmarshal(encoded, &d) != nil || d == nil || d.State == nil {
		return nil, check.Errorf("the draft %s is damaged", file).WithFix("delete it, and the copy starts over")
	}
	return d, nil
}

// offerDraft returns nil unless each changelog is as the draft left it. Files that no snapshot lists are often swept away.
func (l *Sink) offerDraft(ctx context.Context) (*envelope.Checkpoint, error) {
	if l.draft == nil {
		return nil, nil
	}
	for _, c := range l.draft.State.Changelogs {
		o, err := l.openChangelog(ctx, c)
		if err != nil || o.rows != c.Rows {
			return nil, err
		}
		stored, err := l.files.list(ctx, o.location+"/data", l.numbered(l.state.Cut+1))
		if err != nil || slices.ContainsFunc(l.draft.Files[c.Name.String()], func(f dataFile) bool { return !slices.Contains(stored, path.Base(f.Path)) }) {
			return nil, err
		}
	}
	return &envelope.Checkpoint{Position: l.draft.Position, Tables: l.draft.Tables}, nil
}

// ResumeCopy implements sink.Sink.
func (l *Sink) ResumeCopy(ctx context.Context) error {
	d := l.draft
	l.state, l.expected, l.added, l.base, l.whole = d.State, d.Expected, d.Files, d.State.NextPosition, true
	for _, c := range l.state.Changelogs {
		for name, g := range d.Lineages {
			if g.Changelog == c.Name {
				l.lineages[name] = &lineage{changelog: c, copy: g.Copy, last: g.Last, noKeyChains: true}
			}
		}
	}
	return l.findRemoved(ctx)
}
