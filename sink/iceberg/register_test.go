package iceberg

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/tailrace-cdc/tailrace/internal/mirror/metastore"
)

func metastoreOf(t *testing.T, target Target) metastore.Store {
	t.Helper()
	r, _ := NewReader(t.Context(), target)
	_, store, err := r.Metastore(t.Context())
	must(t, err)
	return *store
}

func deleteMetastoreFiles(t *testing.T, target Target) {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(target.Root.Path, target.Log, LogTable, "metadata", "*.stats"))
	for _, file := range files {
		must(t, os.Remove(file))
	}
}

func TestConcurrentUpdatesOfADefinitionAllLastAndFenceNoWriter(t *testing.T) {
	t.Parallel()
	const updates = 3
	ctx, target := t.Context(), inFolder(t.TempDir())
	must(t, count(ctx, target, 1, nil))
	var group errgroup.Group
	group.Go(func() error { return count(ctx, target, 3, nil) })
	for n := range updates {
		store := metastoreOf(t, target)
		group.Go(func() error {
			_, err := store.Update(ctx, func(d *metastore.Definition) error { d.MarkStale(fmt.Sprint(n)); return nil })
			return err
		})
	}
	must(t, group.Wait())
	deleteMetastoreFiles(t, target)
	if d, err := metastoreOf(t, target).Definition(ctx); err != nil || d.Revision != updates || len(d.Stale) != updates {
		t.Errorf("the definition is %+v: %v", d, err)
	}
	mustHaveCounted(t, target, 3)
}

func TestADefinitionOfAnEarlierReleaseIsRegistered(t *testing.T) {
	t.Parallel()
	ctx, target := t.Context(), inFolder(t.TempDir())
	must(t, count(ctx, target, 1, nil))
	store, onlyFiles := metastoreOf(t, target), metastoreOf(t, target)
	onlyFiles.Register = nil
	_, err := onlyFiles.Update(ctx, func(d *metastore.Definition) error { d.Suspended = true; return nil })
	must(t, err)
	_, err = store.Update(ctx, func(*metastore.Definition) error { return nil })
	must(t, err)
	deleteMetastoreFiles(t, target)
	if d, err := store.Definition(ctx); err != nil || d.Revision != 1 || !d.Suspended {
		t.Errorf("the definition is %+v: %v", d, err)
	}
}

func TestAStatusIsCommittedOnlyAtAStartAndAStop(t *testing.T) {
	t.Parallel()
	ctx, target := t.Context(), inFolder(t.TempDir())
	must(t, count(ctx, target, 1, nil))
	store := metastoreOf(t, target)
	log := store.Register.(*register).log
	before := log.LastSequenceNumber()
	for _, state := range []metastore.State{metastore.Copying, metastore.Running, metastore.Running, metastore.Stopped} {
		must(t, store.Report(ctx, metastore.Status{State: state, Error: "while " + string(state)}))
	}
	deleteMetastoreFiles(t, target)
	if status, err := store.Status(ctx); err != nil || status.Error != "while stopped" || log.LastSequenceNumber() != before+2 {
		t.Errorf("after %d commits, the status is %+v: %v", log.LastSequenceNumber()-before, status, err)
	}
}
