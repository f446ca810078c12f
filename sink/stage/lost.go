package stage

import (
	"context"
	"errors"
	"io/fs"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/objectstore"
	"github.com/tailrace-cdc/tailrace/sink"
)

// Check fails with sink.ErrLost unless the store still has this log and, if batch is not 0, that batch's manifest. It
// fails with sink.ErrFenced if the manifest is gone because another writer's log has been purged past it.
func (l *Log) Check(ctx context.Context, batch int64) error {
	var now Identity
	err := l.read(ctx, identityName, &now)
	if err == nil && batch > 0 {
		if _, err = objectstore.Read(ctx, l.store, l.manifestName(batch)); err != nil {
			err = l.fence(ctx, batch, err)
		}
	}
	if errors.Is(err, fs.ErrNotExist) || (err == nil && now.ID != l.ID) {
		return sink.ErrLost
	}
	return err
}

// LostLog returns a Log for a log whose identity file is lost, so that the rest of its files can be erased.
func LostLog(store objectstore.Store, id string) *Log {
	return &Log{Identity: Identity{ID: id}, store: store}
}

// CheckedWriter is a Writer that stores no checkpoint in a log that is lost. Without the check, a store would silently
// recreate a deleted folder, and the source would be told that all earlier changes are safe.
type CheckedWriter struct{ *Writer }

// Cut implements sink.Sink.
func (w CheckedWriter) Cut(ctx context.Context, at envelope.Checkpoint) error {
	if err := w.log.Check(ctx, w.next.Batch-1); err != nil {
		return err
	}
	return w.Writer.Cut(ctx, at)
}
