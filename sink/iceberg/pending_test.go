package iceberg

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/apache/iceberg-go/table"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/retry"
)

// branchlessCatalog refuses every branch but the main one, as Nessie does.
type branchlessCatalog struct{ catalog }

func (c branchlessCatalog) commit(ctx context.Context, name Name, base *version, updates []table.Update) (*version, error) {
	next, err := table.UpdateTableMetadata(base.Metadata, updates, base.file)
	if err != nil || next.SnapshotByName(pendingBranch) != nil {
		return nil, ErrUnavailable
	}
	return c.catalog.commit(ctx, name, base, updates)
}

// draftNumbers starts a snapshot of the tables a and b, and stores a snapshot checkpoint after the number 1.
func draftNumbers(t *testing.T, s *Sink) envelope.Checkpoint {
	t.Helper()
	at := envelope.Checkpoint{Position: envelope.Position{Source: "numbers", Token: "2"}, Tables: []*envelope.Table{tableOfNumbers("a"), tableOfNumbers("b")}}
	must(t, s.Copy(t.Context()))
	for seq := range 4 {
		must(t, s.Write(t.Context(), numberFor(at.Tables[seq%2], seq/2, uint64(seq))))
	}
	must(t, s.Draft(t.Context(), at))
	return at
}

func dataFilesOf(target Target, changelog string) []string {
	paths, _ := filepath.Glob(filepath.Join(target.Root.Path, "s", changelog, "data", "*"))
	return paths
}

func TestASnapshotThatHasLostAFileIsNotCommitted(t *testing.T) {
	t.Parallel()
	ctx, target := t.Context(), inFolder(t.TempDir())
	s, err := resumeSink(ctx, target)
	must(t, err)
	defer s.Close()
	s.catalog = branchlessCatalog{s.catalog}
	at := draftNumbers(t, s)
	must(t, os.Remove(dataFilesOf(target, "b_changes")[0]))
	if err := s.Cut(ctx, at); !retry.IsTransient(err) {
		t.Fatalf("the checkpoint gives %v", err)
	}
	must(t, count(ctx, target, 1, nil))
	mustHaveCounted(t, target, 1)
}

func TestAnAbandonedSnapshotLeavesNoBranch(t *testing.T) {
	t.Parallel()
	ctx, target := t.Context(), inFolder(t.TempDir())
	must(t, count(ctx, target, 1, nil))
	committed := dataFilesOf(target, "a_changes")
	for _, abandons := range []bool{false, true} {
		s, err := resumeSink(ctx, target)
		must(t, err)
		if abandons {
			must(t, s.Cut(ctx, envelope.Checkpoint{Tables: s.state.Tables}))
		} else {
			draftNumbers(t, s)
		}
		s.Close()
		v, err := s.catalog.load(ctx, Name{"s", "a_changes"})
		must(t, err)
		if (v.pendingSnapshot() == nil) != abandons {
			t.Errorf("abandoned is %t, and the branch is at %v", abandons, v.pendingSnapshot())
		}
	}
	if left := dataFilesOf(target, "a_changes"); !slices.Equal(left, committed) {
		t.Errorf("the data files are %q", left)
	}
}

func TestAnIncompleteCheckpointThatHasLostAFileNeedsASnapshot(t *testing.T) {
	t.Parallel()
	ctx, target := t.Context(), inFolder(t.TempDir())
	countUpToAnIntent(t, target)
	must(t, os.Remove(dataFilesOf(target, "b_changes")[2]))
	if _, err := resumeSink(ctx, target); !errors.Is(err, envelope.ErrNeedsSnapshot) {
		t.Fatalf("resuming gives %v", err)
	}
	s, err := Open(ctx, Config{Target: target, Mirror: "m", Recopy: true})
	must(t, err)
	_, err = s.Resume(ctx)
	must(t, err)
	r, _ := NewReader(ctx, target)
	paths, err := r.Fetch(ctx, Name{"s", "b_changes"}, "")
	must(t, err)
	if slices.Sort(paths); !slices.Equal(paths, dataFilesOf(target, "b_changes")) {
		t.Errorf("the changelog lists %q", paths)
	}
}

// countUpToAnIntent counts to 1, and fails after the first step of the checkpoint of the number 2.
func countUpToAnIntent(t *testing.T, target Target) {
	t.Helper()
	must(t, count(t.Context(), target, 1, nil))
	u := &faultyCatalog{fault: func(commit func() error) error { return errors.Join(commit(), ErrUnavailable) }}
	u.left.Store(2)
	if err := count(t.Context(), target, 2, func(c catalog) catalog { u.catalog = c; return u }); !errors.Is(err, ErrUnavailable) {
		t.Fatal(err)
	}
}

func TestARefusedListingOfPendingFilesIsTriedAgain(t *testing.T) {
	t.Parallel()
	ctx, target := t.Context(), inFolder(t.TempDir())
	s, err := resumeSink(ctx, target)
	must(t, err)
	defer s.Close()
	working := s.catalog
	s.catalog = branchlessCatalog{working}
	at := draftNumbers(t, s)
	s.catalog = working
	for _, o := range s.opened {
		o.handle.catalog = working
	}
	must(t, s.Draft(ctx, at))
	if v, err := working.load(ctx, Name{"s", "a_changes"}); err != nil || v.pendingSnapshot() == nil {
		t.Errorf("the files are in no branch: %v", err)
	}
}
