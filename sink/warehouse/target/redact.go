package target

import (
	"context"
	"sync/atomic"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/kafka/control"
	"github.com/tailrace-cdc/tailrace/internal/mirror/exclusion"
	"github.com/tailrace-cdc/tailrace/sink/stage"
)

// redactor erases excluded columns, and the clear values of hashed ones, from the staged files, as far as the warehouse
// has applied them.
type redactor struct {
	*session
	files   *stage.Redactor
	applied atomic.Int64
}

func (s *session) newRedactor() *redactor {
	r := &redactor{session: s, files: stage.NewRedactor(s.log, s.Mirror.ExcludeColumns, s.Mirror.HashColumns)}
	r.applied.Store(s.applier.Applied())
	return r
}

func (r *redactor) redact(ctx context.Context) error {
	latest := r.latest.Load()
	if latest == nil {
		return nil
	}
	found, err := r.files.Redact(ctx, *latest, r.applied.Load())
	for _, c := range found {
		r.report(ctx, c)
	}
	return err
}

// report logs which column is erased, and where its values stay. Kafka can only delete whole records, which other
// consumers may not have read yet.
func (r *redactor) report(ctx context.Context, c exclusion.Column) {
	logger, table := r.Mirror.Logger, &envelope.Table{Schema: c.Schema, Name: c.Table}
	logger.InfoContext(ctx, "erasing an excluded or hashed column's earlier values from the staged files", "table", table.String(), "column", c.Name)
	if prefix := r.run.TopicPrefix; prefix != "" {
		logger.WarnContext(ctx, "records written before the column was excluded or hashed keep its values until they expire",
			"column", c.Name, "topics", []string{control.DataTopic(prefix, table), control.SupersededKeysTopic(prefix)},
			"fix", "the mirror no longer needs them, so delete them with kafka-delete-records once the other consumers have read them")
	}
}
