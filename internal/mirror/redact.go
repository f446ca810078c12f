package mirror

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/kafka/control"
	"github.com/tailrace-cdc/tailrace/internal/mirror/exclusion"
	"github.com/tailrace-cdc/tailrace/sink/iceberg"
	"github.com/tailrace-cdc/tailrace/sink/stage"
	"github.com/tailrace-cdc/tailrace/sink/warehouse"
)

const (
	// redactInterval paces the search for excluded values that are still stored.
	redactInterval = time.Second
	// redactPause follows a failure to erase them.
	redactPause = 30 * time.Second
)

// keepRedacting calls redact in the background until it is stopped, since
// rewriting a long history must not hold up new changes.
func (r *run) keepRedacting(ctx context.Context, redact func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		for {
			pause := redactInterval
			if err := redact(ctx); err != nil && ctx.Err() == nil {
				pause = redactPause
				r.cfg.Logger.ErrorContext(ctx, "old files still hold the values of an excluded column", "error", err, "retry_in", pause)
			}
			select {
			case <-ctx.Done():
				return
			case <-time.After(pause):
			}
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

// stageRedactor erases excluded columns from the stage, as far as the target has applied it.
type stageRedactor struct {
	applier  *applier
	redactor *stage.Redactor
	applied  atomic.Int64
}

func (a *applier) newRedactor(log *stage.Log, target openWarehouse) *stageRedactor {
	s := &stageRedactor{applier: a, redactor: stage.NewRedactor(log, a.owner.cfg.ExcludeColumns)}
	s.applied.Store(target.Applied())
	return s
}

func (s *stageRedactor) redact(ctx context.Context) error {
	return s.applier.withLatest(ctx, func(ctx context.Context, latest stage.Manifest) error {
		found, err := s.redactor.Redact(ctx, latest, s.applied.Load())
		for _, c := range found {
			s.report(ctx, c)
		}
		return err
	})
}

// report says what stays. Kafka can only delete whole records, which other consumers may have yet to read.
func (s *stageRedactor) report(ctx context.Context, c exclusion.Column) {
	cfg, table := s.applier.owner.cfg, &envelope.Table{Schema: c.Schema, Name: c.Table}
	cfg.Logger.InfoContext(ctx, "erasing an excluded column from the staged files", "table", table.String(), "column", c.Name)
	if len(cfg.Brokers) > 0 {
		cfg.Logger.WarnContext(ctx, "records written before the column was excluded keep its values until they expire; "+
			"the mirror no longer needs them, so delete them with kafka-delete-records once the other consumers have read them",
			"column", c.Name, "topics", []string{control.DataTopic(cfg.TopicPrefix, table), control.SupersededKeysTopic(cfg.TopicPrefix)})
	}
}

// stores reports whether a name from --exclude-columns means a column that the
// mirror has had, and so perhaps one that the source has since lost.
func (m *Mirror) stores(ctx context.Context, name string) bool {
	switch h, err := m.readHoldings(ctx); {
	case err != nil:
		return false
	case h.view != nil:
		return slices.ContainsFunc(h.view.Changelogs, func(c *iceberg.Changelog) bool { return c.Stores(name) })
	case h.log != nil && h.log.Stores(ctx, name):
		return true
	default: // The target may be older than the stage.
		return m.lake == nil && m.targetStores(ctx, name)
	}
}

func (m *Mirror) targetStores(ctx context.Context, name string) bool {
	targets, err := m.readRegistry(ctx)
	return err == nil && slices.ContainsFunc(targets, func(t *warehouse.Table) bool { return t.Stores(name) })
}
