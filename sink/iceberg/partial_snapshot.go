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

// A partialSnapshot is a snapshot checkpoint: all that a writer knew in the middle of a snapshot. The checkpoint that
// ends the snapshot deletes it.
type partialSnapshot struct {
	State    *State                    `json:"state"`
	Expected []*Changelog              `json:"expected"`
	Lineages map[string]partialLineage `json:"lineages"`
	// Files holds the data files written so far, by the name of their changelog.
	Files    map[string][]dataFile `json:"files"`
	Position envelope.Position     `json:"position"`
	Tables   []*envelope.Table     `json:"tables"`
}

type partialLineage struct {
	Changelog Name  `json:"changelog"`
	Snapshot  int64 `json:"copy"`
	Last      int64 `json:"last"`
}

func (d *partialSnapshot) paths() (paths []string) {
	for _, files := range d.Files {
		for _, f := range files {
			paths = append(paths, f.Path)
		}
	}
	return paths
}

func (d *partialSnapshot) has(c *Changelog, path string) bool {
	return d != nil && slices.ContainsFunc(d.Files[c.Name.String()], func(f dataFile) bool { return f.Path == path })
}

// Draft implements sink.Sink. It stores a snapshot checkpoint, which no reader sees.
func (s *Sink) Draft(ctx context.Context, at envelope.Checkpoint) error {
	if err := s.closeWriters(ctx, everyWriter); err != nil {
		return err
	}
	d := partialSnapshot{
		State: s.state, Expected: s.expected, Lineages: map[string]partialLineage{}, Files: s.added,
		Position: at.Position, Tables: at.Tables,
	}
	for name, g := range s.lineages {
		d.Lineages[name] = partialLineage{g.changelog.Name, g.snapshot, g.last}
	}
	earlier := s.log.Properties()[partialSnapshotProperty]
	file := fmt.Sprintf("%s/metadata/draft-%s-%d.stats", s.log.Location(), s.run, s.state.NextPosition)
	encoded, err := json.Marshal(d)
	if err == nil {
		err = s.files.create(ctx, file, encoded)
	}
	if err == nil {
		err = s.commitLog(ctx, iceberg.Properties{partialSnapshotProperty: file}, nil)
	}
	if err == nil && earlier != "" && earlier != file {
		s.files.discard(ctx, earlier)
	}
	return err
}

// readPartialSnapshot returns the last snapshot checkpoint, or nil if there is none.
func (s *Sink) readPartialSnapshot(ctx context.Context) (d *partialSnapshot, err error) {
	file := s.log.Properties()[partialSnapshotProperty]
	if file == "" {
		return nil, nil
	}
	encoded, err := s.files.read(ctx, file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if json.Unmarshal(encoded, &d) != nil || d == nil || d.State == nil {
		return nil, check.Errorf("the snapshot checkpoint %s is damaged", file).WithFix("delete it, and the snapshot starts over")
	}
	return d, nil
}

// resumableSnapshot returns the snapshot checkpoint if each changelog is still as that checkpoint left it, and
// otherwise nil. Its data files may be gone, since other engines often remove files that no Iceberg snapshot lists.
func (s *Sink) resumableSnapshot(ctx context.Context) (*envelope.Checkpoint, error) {
	if s.partial == nil {
		return nil, nil
	}
	for _, c := range s.partial.State.Changelogs {
		o, err := s.openChangelog(ctx, c)
		if err != nil || o.rows != c.Rows {
			return nil, err
		}
		stored, err := s.files.list(ctx, o.location+"/data", s.filePrefix(s.state.Checkpoint+1))
		isMissing := func(f dataFile) bool { return !slices.Contains(stored, path.Base(f.Path)) }
		if err != nil || slices.ContainsFunc(s.partial.Files[c.Name.String()], isMissing) {
			return nil, err
		}
	}
	return &envelope.Checkpoint{Position: s.partial.Position, Tables: s.partial.Tables}, nil
}

// ResumeCopy implements sink.Sink.
func (s *Sink) ResumeCopy(ctx context.Context) error {
	d := s.partial
	s.state, s.expected, s.added, s.base, s.inSnapshot = d.State, d.Expected, d.Files, d.State.NextPosition, true
	for _, c := range s.state.Changelogs {
		for name, g := range d.Lineages {
			if g.Changelog == c.Name {
				s.lineages[name] = &lineage{changelog: c, snapshot: g.Snapshot, last: g.Last, noKeyChains: true}
			}
		}
	}
	return s.findRemoved(ctx)
}
