package stage

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/objectstore"
)

// Purge deletes the data files and schema files that only the batches up to applied need, as far as those batches were
// written before a time. Manifests stay, since a stale writer could take a batch number that is free again.
func (l *Log) Purge(ctx context.Context, applied int64, before time.Time) error {
	var last Manifest // the newest batch that may be purged
	for low, high := int64(1), applied; low <= high; {
		m, err := l.Manifest(ctx, (low+high)/2)
		switch {
		case err != nil:
			return err
		case m.CreatedAt.Before(before):
			last, low = m, m.Batch+1
		default:
			high = m.Batch - 1
		}
	}
	if last.Batch == 0 {
		return nil
	}
	if err := l.deleteBefore(ctx, l.dataDir(), last.oldestNeeded()); err != nil {
		return err
	}
	return l.deleteBefore(ctx, schemaDir, last.Layout)
}

// oldestNeeded returns the first batch whose files may still be loaded once this batch has been applied.
func (m *Manifest) oldestNeeded() int64 { return cmp.Or(m.PendingSince, m.Batch+1) }

// Erase deletes the whole log, which no writer may have open. It can be run again until it has succeeded.
func (l *Log) Erase(ctx context.Context) error {
	for _, dir := range []string{idleCheckpointDir, l.dataDir(), l.manifestDir(), schemaDir} {
		if err := l.deleteBefore(ctx, dir, math.MaxInt64); err != nil {
			return err
		}
	}
	for _, name := range []string{snapshotCheckpointName, redactedName} {
		if err := l.store.Delete(ctx, name); err != nil {
			return err
		}
	}
	if err := objectstore.DeletePartial(ctx, l.store, time.Now()); err != nil {
		return err
	}
	return l.store.Delete(ctx, identityName)
}

// deleteBefore deletes the objects of a folder whose names start with a lower batch number.
func (l *Log) deleteBefore(ctx context.Context, dir string, batch int64) error {
	return l.eachName(ctx, dir, 0, batch-1, func(name string) error { return l.store.Delete(ctx, dir+"/"+name) })
}
