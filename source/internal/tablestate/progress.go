package tablestate

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// Progress is how far the re-snapshot of one table has come, in its source's terms. A checkpoint may come after any row,
// and must store the progress of exactly the rows that it holds. So a Progress is used only under the lock of the
// SequencedReceiver.
type Progress interface {
	// Take counts a row that is about to be delivered. It returns the change to deliver for the row, which may be nil.
	Take(row *envelope.Change) (*envelope.Change, error)
	// Stored returns what a later run needs to go on, or nil if that run has to start over.
	Stored() json.RawMessage
}

// Incoming returns the tables that have a next lineage, in the order of their keys.
func (s *Set[K, L, T]) Incoming() (tables []T) {
	for _, t := range s.ByKey {
		if t.state().Next != nil {
			tables = append(tables, t)
		}
	}
	slices.SortFunc(tables, s.compare)
	return tables
}

// Commit stores a checkpoint of the Set's Entries, with the Progress of each next lineage.
func (s *Set[K, L, T]) Commit(ctx context.Context, out *SequencedReceiver, at envelope.Checkpoint) error {
	reading := map[*envelope.Table]*State[L]{}
	for _, t := range s.ByKey {
		if state := t.state(); state.Next != nil && state.Progress != nil {
			reading[t.Entry(state.Next)] = state
		}
	}
	return out.commit(ctx, at, func() {
		for i, entry := range at.Tables {
			if state := reading[entry]; state != nil {
				at.Tables[i] = state.withProgress(entry)
			}
		}
	})
}

// withProgress returns the next lineage's entry as a checkpoint lists it, which is the same pointer until either the
// entry or the Progress changes.
func (s *State[L]) withProgress(entry *envelope.Table) *envelope.Table {
	if stored := s.Progress.Stored(); s.listedFor != entry || !bytes.Equal(s.listed.Progress, stored) {
		listed := *entry
		listed.Progress = stored
		s.listed, s.listedFor = &listed, entry
	}
	return s.listed
}

// A ResumeFunc makes a table's next lineage from its stored entry and progress. Its error says why the table's
// re-snapshot cannot go on.
type ResumeFunc[L, T any] func(t T, entry *envelope.Table, stored json.RawMessage) (*L, Progress, error)

var errNoProgress = errors.New("the last checkpoint has no progress of it that can be resumed")

// RestoreNext follows Restore, and gives the tables back the next lineages of a re-snapshot that was under way. Those
// take changes at once, and the source has the rest of their rows read with BeginNext. Any other table starts over.
func (s *Set[K, L, T]) RestoreNext(ctx context.Context, entries []*envelope.Table, resume ResumeFunc[L, T]) {
	byID := map[string]T{}
	for _, t := range s.ByKey {
		byID[s.current(t).ID] = t
	}
	for i := 1; i < len(entries); i++ {
		t, found := byID[entries[i-1].ID] // A next lineage is listed right after the current one, and may have another ID.
		if !found || entries[i].Status != envelope.Incoming {
			continue
		}
		if err := restoreNext(t, *entries[i], resume); err != nil {
			s.logRestart(ctx, entries[i], err.Error())
		}
	}
}

func restoreNext[L any, T interface{ state() *State[L] }](t T, entry envelope.Table, resume ResumeFunc[L, T]) error {
	stored := entry.Progress
	if stored == nil {
		return errNoProgress
	}
	entry.Progress = nil
	next, progress, err := resume(t, &entry, stored)
	if err == nil {
		state := t.state()
		state.Next, state.Progress, state.ResnapshotWanted = next, progress, false
	}
	return err
}
