package mirror

import (
	"cmp"
	"context"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/mirror/shape"
	kafkasink "github.com/tailrace-cdc/tailrace/sink/kafka"
	kafkasource "github.com/tailrace-cdc/tailrace/source/kafka"
)

// A session is one set of connections, from the source to the target. It keeps no state worth saving: the next session
// starts from what the target and the control topic hold.
type session struct {
	*run

	reading  driver.Conn
	writing  driver.Session
	producer *kafkasink.Sink     // nil without Kafka
	consumer *kafkasource.Source // nil without Kafka
	inFlight timesInFlight

	logID  string
	shaper *shape.Shaper
	// firstTables are the tables of a new mirror, once they have been checked.
	firstTables []*envelope.Table
	// captured is where the source resumes, and stored where the target does. Without Kafka they are the same.
	captured, stored envelope.Checkpoint
}

// open connects to every part and checks it. That happens before the source is asked for a publication or a slot, so
// that a mistake anywhere leaves neither behind.
func (s *session) open(ctx context.Context) (err error) {
	if s.hashKeyErr != nil {
		return s.hashKeyErr
	}
	if s.writing, err = s.writer.Connect(ctx); err != nil {
		return err
	}
	s.shaper = shape.NewShaper(s.rules, s.cfg.Logger)
	opts := s.sourceOptions()
	opts.Before, opts.Recopy, opts.Resolved, opts.Lookup = s.before, s.recopy, s.definition.Resolved, s.lookup
	opts.IsStale = func(t *envelope.Table) bool {
		return slices.Contains(s.definition.Stale, t.Lineage()) || s.shaper.IsStale(t)
	}
	opts.IsFiltered, opts.FilterReads, opts.IsNumber = s.shaper.IsFiltered, s.shaper.FilterReads, s.shaper.IsNumber
	opts.Admit = s.shapedAdmit(ctx)
	if s.reading, err = s.source.Open(ctx, opts); err != nil {
		return err
	}
	if db, isDatabase := s.reading.(driver.DatabaseConn); isDatabase {
		if err := db.CheckServer(ctx); err != nil {
			return err
		}
	}
	if err := s.resume(ctx); err != nil {
		return err
	}
	return s.prepare(ctx)
}

// restarts reports whether a snapshot of every table is to replace all that is stored.
func (s *session) restarts() bool { return s.recopy && !s.source.Info().PartialRecopy }

// snapshots reports whether the session starts with a snapshot of every table.
func (s *session) snapshots() bool { return s.stored.IsZero() }

// resume takes over the target and Kafka from any earlier process, and finds the checkpoint from which each continues.
func (s *session) resume(ctx context.Context) error {
	if err := s.checkNewMirror(ctx); err != nil {
		return err
	}
	slot, err := s.claimLog(ctx)
	if err != nil {
		return err
	}
	opts := driver.ResumeOptions{Slot: slot, Restart: s.restarts()}
	if !s.source.Info().PortableColumnIDs {
		opts.Source = s.identity.Source
	}
	if s.logID, s.stored, err = s.writing.Resume(ctx, opts); err != nil {
		return err
	}
	if s.restarts() {
		s.stored.Position = envelope.Position{} // The checkpoint's tables still tell which versions have been used.
	}
	s.captured = s.stored
	if len(s.cfg.Brokers) > 0 {
		s.identity.Producer = cmp.Or(s.identity.Producer, s.logID)
		if err := s.resumeKafka(ctx); err != nil {
			return err
		}
	}
	// A new staging area may serve a target that had another one before. The backup's tables say what was excluded.
	if s.captured.IsZero() && len(s.captured.Tables) == 0 && !s.replays() {
		s.captured.Tables = s.binding.backup.Tables
	}
	s.captured = s.shaper.Resume(s.captured)
	return nil
}

// checkNewMirror checks the rules and the names of a mirror that has never opened a session, while it has made nothing.
func (s *session) checkNewMirror(ctx context.Context) error {
	exists := s.started || s.definition.Identity.Source != "" || s.binding.LogID != "" || s.binding.Filled
	if exists || (s.replays() && !s.layout.ValidatesTables) {
		return nil
	}
	tables, err := s.readTables(ctx)
	if err != nil { // A role that may not read the log at all is told that first.
		return cmp.Or(s.claimSource(ctx, s.newSlot()), err)
	}
	s.firstTables = tables
	return checkNames(ctx, s.writing, tables)
}

// readTables returns the tables that the source will deliver, shaped. At the start of a process, it checks any new rules
// against them.
func (s *session) readTables(ctx context.Context) ([]*envelope.Table, error) {
	if s.firstTables != nil && s.captured.IsZero() && len(s.captured.Tables) == 0 {
		return s.firstTables, nil
	}
	tables, err := s.reading.Tables(ctx, s.captured)
	if err == nil && !s.started {
		err = s.checkRules(tables, s.accepted)
	}
	return s.shaper.Preview(tables), err
}

func (s *session) resumeKafka(ctx context.Context) (err error) {
	s.producer, err = kafkasink.Open(ctx, s.producerConfig(s.identity.Producer))
	if err != nil {
		return err
	}
	consuming := s.consumerConfig()
	if !s.recopy {
		s.captured, err = s.producer.Resume(ctx)
	} else if s.captured, err = s.producer.Claim(ctx); err == nil {
		s.captured.Tables, consuming.CopyAfter = s.stored.Tables, s.producer.Epoch()
	}
	if err != nil {
		return err
	}
	if err := s.connectRegistry(ctx); err != nil {
		return err
	}
	if s.consumer, err = kafkasource.Open(ctx, consuming); err != nil {
		return err
	}
	return s.consumer.Check(ctx, s.stored)
}

// prepare has the source check its tables, and the target get ready for them.
func (s *session) prepare(ctx context.Context) (err error) {
	opts := driver.PrepareOptions{Restart: s.restarts(), Snapshot: s.snapshots(), Validate: !s.started}
	if !s.replays() || s.layout.ValidatesTables {
		if opts.Tables, err = s.readTables(ctx); err != nil {
			return err
		}
	}
	if err := s.checkUndefined(ctx, opts.Tables); err != nil {
		return err
	}
	if err := s.checkACLs(ctx, opts.Tables); err != nil {
		return err
	}
	if err := s.writing.Prepare(ctx, opts); err != nil {
		return err
	}
	if slots, hasSlots := s.reading.(driver.SlotConn); hasSlots && !s.prepared {
		slots.WarnOfIdleSlots(ctx, slotPrefix)
	}
	if s.producer != nil && !s.prepared {
		s.logEncoding(ctx)
	}
	s.prepared, s.binding.LogID, s.binding.former = true, s.logID, nil
	return nil
}

// shapedAdmit returns the source's check of a change, which is admit once the change is shaped.
func (s *session) shapedAdmit(ctx context.Context) driver.AdmitFunc {
	return s.shaper.Admit(func(t *envelope.Table) func(*envelope.Change) error { return s.admit(ctx, t) })
}

// admit returns the check of what the target and Kafka can take of a table.
func (s *session) admit(ctx context.Context, t *envelope.Table) func(*envelope.Change) error {
	stored := s.layout.Admit(t)
	if s.producer == nil || t.Name == "" {
		return stored
	}
	produced := s.producer.Admit(ctx, t)
	return func(c *envelope.Change) error {
		if err := stored(c); err != nil {
			return err
		}
		return produced(c)
	}
}

// close closes the session's connections. It closes the source last, because the claim on the source keeps other
// processes away from the rest.
func (s *session) close() {
	if s.consumer != nil {
		s.consumer.Close()
	}
	if s.producer != nil {
		s.producer.Close()
	}
	if s.writing != nil {
		s.writing.Close()
	}
	if s.reading != nil {
		s.reading.Close()
	}
}
