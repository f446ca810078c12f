package mirror

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/mirror/pipeline"
	"github.com/tailrace-cdc/tailrace/sink/iceberg"
	"github.com/tailrace-cdc/tailrace/sink/iceberg/snowflake"
	warehousesnowflake "github.com/tailrace-cdc/tailrace/sink/warehouse/snowflake"
	"github.com/tailrace-cdc/tailrace/source"
	"github.com/tailrace-cdc/tailrace/source/debezium"
)

// showPause follows a failure to refresh Snowflake.
const showPause = 10 * time.Second

// lakeSession is a session whose sink is a lake.
type lakeSession struct {
	*run
	closers

	source source.Source
	sink   *iceberg.Sink
	keeper *snowflake.Refresher // nil without Snowflake
	from   envelope.Checkpoint

	latest    atomic.Pointer[iceberg.View]
	committed chan struct{}
}

func (s *lakeSession) open(ctx context.Context) (err error) {
	s.committed = make(chan struct{}, 1)
	if s.cfg.InPlace.URL != "" {
		db, err := warehousesnowflake.Connect(ctx, s.account)
		if err != nil {
			return s.reopening(err)
		}
		s.keeper = snowflake.NewRefresher(s.lakeLayout(s.account), db)
		s.add(func() { _ = s.keeper.Close() })
	}
	if s.topics != nil {
		topics, err := s.dialTopics(ctx)
		if err != nil {
			return err
		}
		s.source = topics
		s.add(topics.Close)
		if err := s.resume(ctx, func(string) error { return s.admitSource(ctx, topicsOrigin{topics}) }); err != nil {
			return err
		}
		return s.remember(ctx, s.sink.BackUpDefinition)
	}
	db, err := s.openDatabase(ctx, s.sourceConfig())
	if err != nil {
		return err
	}
	s.source = db
	s.add(db.Close)
	if err := db.check(ctx); err != nil {
		return err
	}
	if err := s.resume(ctx, func(slot string) error { return s.claim(ctx, db, slot) }); err != nil {
		return err
	}
	tables, err := db.Tables(ctx, s.from)
	if err != nil {
		return err
	}
	if err := s.checkUndefined(ctx, tables); err != nil {
		return err
	}
	s.sink.Expect(tables)
	db.warn(ctx)
	return s.remember(ctx, s.sink.BackUpDefinition)
}

// resume claims the slot first, so that a second process fails without fencing off this one.
func (s *lakeSession) resume(ctx context.Context, claim func(slot string) error) (err error) {
	s.sink, err = iceberg.Open(ctx, iceberg.Config{Target: *s.lake, Mirror: s.cfg.Name, Slot: s.newSlot(), Recopy: s.recopy, ExcludeColumns: s.cfg.ExcludeColumns, Committed: s.notify, Logger: s.cfg.Logger})
	if err != nil {
		return err
	}
	s.add(s.sink.Close)
	if err := claim(s.sink.Slot()); err != nil {
		return err
	}
	if !s.isMySQL() { // MySQL's columns get their IDs from the mirror, whatever the server.
		s.sink.ExpectSource(s.identity.Source)
	}
	if s.from, err = s.sink.Resume(ctx); s.recopy && (s.topics == nil || !s.topics.RecopiesSome()) {
		s.from.Position = envelope.Position{}
	}
	return err
}

func (s *lakeSession) copies() bool { return s.from.IsZero() }

func (s *lakeSession) notify(v *iceberg.View) {
	s.latest.Store(v)
	s.stored()
	select {
	case s.committed <- struct{}{}:
	default:
	}
}

func (s *lakeSession) serve(ctx context.Context) error {
	if err := s.sink.Exclude(ctx); err != nil {
		return err
	}
	resumed := s.latest.Load()
	stopRedacting := s.keepRedacting(ctx, s.sink.Redact)
	showing, stopShowing := context.WithCancel(context.WithoutCancel(ctx))
	var shown sync.WaitGroup
	if s.keeper != nil && !s.cfg.Once {
		shown.Go(func() { s.keepShowing(showing) })
	}
	err := pipeline.Pipeline{
		Source: s.source, Sink: s.sink, Interval: s.cfg.RefreshInterval, Alive: s.cfg.alive, Counter: s.cfg.Meter.StageCounter(metrics.IcebergStage), Logger: s.cfg.Logger,
	}.Run(ctx, s.from)
	stopRedacting()
	stopShowing()
	shown.Wait()
	last := s.latest.Load()
	s.recopy = s.recopy && last == resumed
	if !s.cfg.Once || s.before != 0 || ctx.Err() != nil || last == nil || (err != nil && !errors.Is(err, debezium.ErrStopped)) {
		return err
	}
	err = errors.Join(err, s.sink.Redact(ctx))
	if s.keeper != nil {
		err = errors.Join(err, s.keeper.CatchUp(ctx, s.latest.Load()))
	}
	s.caughtUp = err == nil
	return errors.Join(err, quarantined(last.Tables))
}

// keepShowing only reports a failure, since the lake goes on without Snowflake.
func (s *lakeSession) keepShowing(ctx context.Context) {
	for retry := (<-chan time.Time)(nil); ; {
		select {
		case <-ctx.Done():
			return
		case <-s.committed:
			if retry != nil {
				continue
			}
		case <-retry:
		}
		retry = nil
		if err := s.keeper.Refresh(ctx, s.latest.Load()); err != nil && ctx.Err() == nil {
			s.cfg.Logger.ErrorContext(ctx, "cannot refresh Snowflake, which falls behind the lake meanwhile", "error", err, "retry_in", showPause)
			retry = time.After(showPause)
		}
	}
}
