package mirror

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/mirror/pipeline"
	"github.com/tailrace-cdc/tailrace/internal/retry"
	"github.com/tailrace-cdc/tailrace/sink"
	kafkasink "github.com/tailrace-cdc/tailrace/sink/kafka"
	"github.com/tailrace-cdc/tailrace/sink/stage"
	"github.com/tailrace-cdc/tailrace/source"
	"github.com/tailrace-cdc/tailrace/source/debezium"
	kafkasource "github.com/tailrace-cdc/tailrace/source/kafka"
)

// session is one set of connections. It keeps no state worth saving: the next
// one starts from what the stage and the control topic hold.
type session struct {
	*run
	closers

	source   source.Source
	log      *stage.Log
	writer   stage.CheckedWriter
	producer *kafkasink.Sink     // nil without Kafka
	consumer *kafkasource.Source // likewise

	// captured is where the source resumes, and staged where the writer does.
	// Without Kafka they are the same.
	captured, staged envelope.Checkpoint
}

// open checks every part before the source is asked for a publication or a
// slot, so that a mistake anywhere leaves neither behind.
func (s *session) open(ctx context.Context) error {
	if s.topics == nil {
		return s.openSource(ctx)
	}
	tables, err := s.openTopics(ctx)
	if err != nil || s.warehouse != nil {
		return err
	}
	return s.openTarget(ctx, tables)
}

func (s *session) openSource(ctx context.Context) error {
	cfg := s.sourceConfig()
	cfg.Admit = func(t *envelope.Table) func(*envelope.Change) error { return s.admit(ctx, t) }
	db, err := s.openDatabase(ctx, cfg)
	if err != nil {
		return err
	}
	s.source = db
	s.add(db.Close)
	if err := db.check(ctx); err != nil {
		return err
	}
	// The claim comes first, so that a second process fails without fencing off this one.
	log, err := s.openLog(ctx, func(slot string) error { return s.claim(ctx, db, slot) })
	if err != nil {
		return err
	}
	if err := s.resumeStage(ctx, log); err != nil {
		return err
	}
	if len(s.cfg.Brokers) > 0 {
		s.identity.Producer = cmp.Or(s.identity.Producer, log.ID)
		if err := s.resumeKafka(ctx, s.identity.Producer); err != nil {
			return err
		}
	}
	if s.captured.IsZero() && len(s.captured.Tables) == 0 { // a new stage, for a target that may have had another
		s.captured.Tables = s.memory.backup.Tables
	}
	tables, err := db.Tables(ctx, s.captured)
	if err != nil || s.warehouse != nil {
		return err
	}
	if err := s.checkUndefined(ctx, tables); err != nil {
		return err
	}
	if err := s.openTarget(ctx, tables); err != nil {
		return err
	}
	db.warn(ctx)
	return nil
}

func (s *session) openTarget(ctx context.Context, tables []*envelope.Table) error {
	target, err := s.target.open(ctx, s.Mirror)
	if err != nil {
		return s.reopening(err)
	}
	if err = target.Attach(ctx, s.log, s.recopy); err == nil && !s.started {
		err = target.Check(ctx, tables, s.copies())
	}
	if err == nil {
		err = s.remember(ctx, target.BackUpDefinition)
	}
	if err != nil {
		_ = target.Close()
		return s.reopening(err)
	}
	s.memory.LogID, s.memory.former = s.log.ID, nil
	s.warehouse = &backedUpWarehouse{openWarehouse: target, run: s.run, log: s.log}
	return nil
}

func (s *session) copies() bool { return s.staged.IsZero() }

func (s *session) resumeStage(ctx context.Context, log *stage.Log) (err error) {
	s.log, s.writer = log, stage.CheckedWriter{Writer: stage.NewWriter(log, s.applier.notify)}
	s.add(s.writer.Close)
	if s.staged, err = s.writer.Resume(ctx); err != nil {
		return err
	}
	if s.recopy && s.topics != nil && s.topics.RecopiesSome() {
		s.recopy = false // the source sees to it, with its first commit
	} else if s.recopy {
		s.staged.Position = envelope.Position{} // its tables still tell which versions are spent
		s.applier.forget()
	}
	s.captured = s.staged
	return nil
}

func (s *session) resumeKafka(ctx context.Context, mirrorID string) (err error) {
	if s.producer, err = kafkasink.Open(ctx, kafkasink.Config{Brokers: s.cfg.Brokers, Prefix: s.cfg.TopicPrefix, Mirror: mirrorID, Logger: s.cfg.Logger}); err != nil {
		return err
	}
	s.add(s.producer.Close)
	reading := kafkasource.Config{Brokers: s.cfg.Brokers, Prefix: s.cfg.TopicPrefix}
	if !s.recopy {
		s.captured, err = s.producer.Resume(ctx)
	} else if s.captured, err = s.producer.Claim(ctx); err == nil {
		s.captured.Tables, reading.CopyAfter = s.staged.Tables, s.producer.Epoch()
	}
	if err != nil {
		return err
	}
	if s.consumer, err = kafkasource.Open(ctx, reading); err != nil {
		return err
	}
	s.add(s.consumer.Close)
	return s.consumer.Check(ctx, s.staged)
}

// admit returns the check of what every stage can take of a table.
func (s *session) admit(ctx context.Context, t *envelope.Table) func(*envelope.Change) error {
	staged := stage.Admit(t)
	if s.producer == nil || t.Name == "" {
		return staged
	}
	produced := s.producer.Admit(ctx, t)
	return func(c *envelope.Change) error {
		if err := staged(c); err != nil {
			return err
		}
		return produced(c)
	}
}

// leftBehind names the tables and the values that a run which has caught up still lacks.
func (s *session) leftBehind(ctx context.Context) error {
	tables, err := s.log.Tables(ctx, *s.applier.latest.Load())
	if err == nil && s.topics != nil {
		return errors.Join(s.warehouse.Unfilled(ctx, tables), s.warehouse.Quarantined())
	}
	return errors.Join(err, quarantined(tables), s.warehouse.Quarantined())
}

// serve stops its parts from the source down, so that each can finish what the
// one before it has handed over. A failure anywhere stops the source.
func (s *session) serve(ctx context.Context) error {
	defer func() { s.recopy = s.recopy && !s.applier.sawCopy() }()
	group, running := errgroup.WithContext(ctx)
	work, abandon := retry.WithGrace(running)
	defer abandon()
	watching, stopWatching := context.WithCancel(running)
	defer stopWatching()
	group.Go(func() error { return s.watchStage(watching) })
	staged := make(chan struct{})
	var failure error // set before staged is closed
	group.Go(func() error {
		// A mirror that has to stop for good still applies what it has staged.
		if failure = s.stageChanges(running); failure == nil || needsCopy(failure) || errors.Is(failure, debezium.ErrStopped) {
			close(staged)
		} else {
			abandon()
		}
		return failure
	})
	group.Go(func() error {
		defer stopWatching()
		err := s.applier.run(work, s.log, s.warehouse, staged)
		if err == nil && failure == nil && s.ends() && running.Err() == nil {
			err = s.applier.catchUp(running, s.log, s.warehouse)
			if s.caughtUp = err == nil; s.caughtUp && s.before == 0 {
				err = s.leftBehind(running)
			}
		}
		if work.Err() != nil {
			return nil // The work was cut short on purpose, and what is staged stays staged.
		}
		return err
	})
	return s.blameLostStage(ctx, group.Wait())
}

func (s *session) stageChanges(ctx context.Context) error {
	if s.producer == nil {
		return s.pipe(s.source, s.writer).Run(ctx, s.captured)
	}
	consuming, stopConsuming := retry.WithGrace(ctx)
	defer stopConsuming()
	producing, stopProducing := context.WithCancel(ctx)
	defer stopProducing()

	consumed := make(chan error, 1)
	go func() {
		defer stopProducing()
		consumed <- s.pipe(s.consumer, s.writer).Run(consuming, s.staged)
	}()
	err := s.pipe(s.source, s.producer).Run(producing, s.captured)
	if err != nil && !needsCopy(err) {
		stopConsuming()
	} else if finishErr := s.consumer.Finish(consuming); finishErr != nil && consuming.Err() == nil {
		err = cmp.Or(err, finishErr)
		stopConsuming()
	}
	return cmp.Or(<-consumed, err)
}

func (s *session) pipe(from source.Source, to sink.Sink) pipeline.Pipeline {
	stage := metrics.KafkaStage
	if to == s.writer {
		stage = metrics.FileStage
	}
	p := pipeline.Pipeline{Source: from, Sink: to, Interval: min(s.cfg.RefreshInterval, longestCutInterval), Counter: s.cfg.Meter.StageCounter(stage), Logger: s.cfg.Logger}
	if from == s.source {
		p.Alive = s.cfg.alive
	}
	return p
}

// closers run in reverse order.
type closers []func()

func (c *closers) add(closer func()) { *c = append(*c, closer) }

func (c *closers) close() {
	for _, closer := range slices.Backward(*c) {
		closer()
	}
}
