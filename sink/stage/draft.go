package stage

import (
	"context"
	"errors"
	"io/fs"

	"github.com/tailrace-cdc/tailrace/envelope"
)

const draftName = "draft.json"

// A draft is the start of a batch that holds a copy. Each stands by itself, so it
// does no harm if a writer that has been superseded replaces its successor's.
type draft struct {
	Format   int               `json:"format"`
	Batch    int64             `json:"batch"`
	NextSeq  uint64            `json:"next_seq"`
	Contents Contents          `json:"contents"`
	Position envelope.Position `json:"position"`
	Tables   []*envelope.Table `json:"tables"`
}

// Draft implements sink.Sink.
func (w *Writer) Draft(ctx context.Context, at envelope.Checkpoint) error {
	if err := w.endFiles(ctx); err != nil {
		return err
	}
	return w.log.replace(ctx, draftName, draft{Format, w.next.Batch, w.next.NextSeq, w.next.Contents, at.Position, at.Tables})
}

// readDraft returns nil unless the open batch has one.
func (w *Writer) readDraft(ctx context.Context) (*envelope.Checkpoint, error) {
	switch err := w.log.read(ctx, draftName, &w.draft); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil || w.draft.Batch != w.next.Batch:
		return nil, err
	default:
		return &envelope.Checkpoint{Position: w.draft.Position, Tables: w.draft.Tables}, nil
	}
}

// ResumeCopy implements sink.Sink.
func (w *Writer) ResumeCopy(ctx context.Context) error {
	w.base, w.next.NextSeq, w.next.Contents = w.draft.NextSeq, w.draft.NextSeq, w.draft.Contents
	return w.Copy(ctx)
}
