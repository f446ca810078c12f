package iceberg

import (
	"context"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// An incomingLineage is the stored form of the lineage of a re-snapshot that is under way.
type incomingLineage struct {
	partialLineage
	LastSnapshotRow int64 `json:"last_copied"`
	NeedsRedaction  bool  `json:"needs_redaction,omitempty"`
	NoKeyChains     bool  `json:"no_key_chains,omitempty"`
}

// storeIncoming notes in the State what a later writer needs to go on with the re-snapshots of a checkpoint's tables.
func (s *Sink) storeIncoming(tables []*envelope.Table) {
	s.state.Incoming, s.state.Pending = map[string]incomingLineage{}, map[string][]dataFile{}
	for _, t := range tables {
		g := s.lineages[t.Lineage()]
		if t.Progress == nil || g == nil {
			continue
		}
		s.state.Pending[t.Lineage()] = g.pending
		s.state.Incoming[t.Lineage()] = incomingLineage{
			partialLineage:  partialLineage{g.changelog.Name, g.snapshot, g.last, g.lastTruncation},
			LastSnapshotRow: g.lastSnapshotRow, NeedsRedaction: g.needsRedaction, NoKeyChains: g.noKeyChains,
		}
	}
}

// restoreIncoming takes up the re-snapshots of the last checkpoint, and returns that checkpoint's tables. A table whose
// rows are no longer all there comes without its progress, so that it starts over.
func (s *Sink) restoreIncoming(ctx context.Context) ([]*envelope.Table, error) {
	tables := slices.Clone(s.state.Tables)
	for i, t := range tables {
		if t.Progress == nil {
			continue
		}
		restored, err := s.restoreLineage(ctx, t.Lineage())
		if err != nil {
			return nil, err
		}
		if !restored {
			s.cfg.Logger.WarnContext(ctx, "files of an unfinished re-snapshot are gone, probably removed as orphans", "table", t.String())
			bare := *t
			bare.Progress, tables[i] = nil, &bare
		}
	}
	return tables, nil
}

// restoreLineage takes up an incomingLineage, and reports false if any of its files is gone.
func (s *Sink) restoreLineage(ctx context.Context, name string) (bool, error) {
	stored, files := s.state.Incoming[name], s.state.Pending[name]
	at := slices.IndexFunc(s.state.Changelogs, func(c *Changelog) bool { return c.Name == stored.Changelog })
	if at < 0 {
		return false, nil
	}
	if missing, err := s.missingFiles(ctx, s.opened[stored.Changelog], files); err != nil || missing != nil {
		return false, err
	}
	s.lineages[name] = &lineage{
		changelog: s.state.Changelogs[at], snapshot: stored.Snapshot, last: stored.Last, lastTruncation: stored.LastTruncation,
		lastSnapshotRow: stored.LastSnapshotRow, pending: files, needsRedaction: stored.NeedsRedaction, noKeyChains: stored.NoKeyChains,
	}
	return true, nil
}
