package kafka

import (
	"context"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// Draft implements sink.Sink.
func (s *Sink) Draft(ctx context.Context, at envelope.Checkpoint) error {
	partial, err := s.endCheckpoint(ctx, at)
	if err != nil {
		return err
	}
	offset, err := s.control.AppendDraft(ctx, partial)
	s.checkpoint.Drafts = append(s.checkpoint.Drafts, offset)
	return err
}

// readSnapshotCheckpoint returns the last snapshot checkpoint that earlier writers left, or nil if there is none.
func (s *Sink) readSnapshotCheckpoint(ctx context.Context) (*envelope.Checkpoint, error) {
	partial, err := s.control.LastDraft(ctx, s.control.Epoch)
	if err != nil || partial == nil {
		return nil, err
	}
	tables, _, err := s.control.List(ctx, partial.TablesAt)
	s.snapshotCheckpoints = partial.Drafts
	return &envelope.Checkpoint{Position: partial.Position, Tables: tables}, err
}

// ResumeCopy implements sink.Sink.
func (s *Sink) ResumeCopy(ctx context.Context) error {
	s.checkpoint.Drafts = s.snapshotCheckpoints
	return s.Copy(ctx)
}
