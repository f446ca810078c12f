package mirror

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/source"
	kafkasource "github.com/tailrace-cdc/tailrace/source/kafka"
)

// maxTimesInFlight bounds the memory of a mirror whose target has fallen far behind Kafka.
const maxTimesInFlight = 4096

// timesInFlight carries each checkpoint's CompleteUntil past Kafka, whose control topic has no record for a checkpoint
// that differs only in its time.
type timesInFlight struct {
	mu       sync.Mutex
	produced []envelope.Checkpoint // oldest first, and without their tables
}

func (f *timesInFlight) add(at envelope.Checkpoint) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if last := len(f.produced) - 1; last >= 0 && f.produced[last].Position == at.Position {
		f.produced = f.produced[:last]
	} else if last+1 == maxTimesInFlight {
		f.produced = f.produced[1:]
	}
	f.produced = append(f.produced, envelope.Checkpoint{Position: at.Position, CompleteUntil: at.CompleteUntil})
}

// find returns the CompleteUntil of a position that has been read back from Kafka, or zero if it is not known.
func (f *timesInFlight) find(consumed envelope.Position) time.Time {
	f.mu.Lock()
	defer f.mu.Unlock()
	token := kafkasource.UpstreamToken(consumed)
	i := slices.IndexFunc(f.produced, func(at envelope.Checkpoint) bool { return at.Position.Token == token })
	if i < 0 {
		return time.Time{}
	}
	f.produced = f.produced[i:]
	return f.produced[0].CompleteUntil
}

// passOnFreshness returns a source whose checkpoints tell the target up to what time it is complete. That has to bypass
// the sink, which gets no checkpoint while the source's position stands still.
func (s *session) passOnFreshness(from source.Source, toKafka bool) source.Source {
	recorder, records := s.writing.(driver.FreshnessRecorder)
	if !records {
		return from
	}
	return interceptedSource{from, func(ctx context.Context, to source.Receiver, at envelope.Checkpoint) error {
		if toKafka {
			s.inFlight.add(at)
			return to.Commit(ctx, at)
		}
		if s.consumer != nil {
			at.CompleteUntil = s.inFlight.find(at.Position)
		}
		err := to.Commit(ctx, at)
		if err == nil && !at.CompleteUntil.IsZero() {
			recorder.RecordFreshness(at.CompleteUntil)
		}
		return err
	}}
}

// A commitFunc stands in for a Receiver's Commit.
type commitFunc func(context.Context, source.Receiver, envelope.Checkpoint) error

// An interceptedSource is a source whose commits go through a commitFunc.
type interceptedSource struct {
	source.Source
	commit commitFunc
}

func (s interceptedSource) Read(ctx context.Context, from envelope.Checkpoint, to source.Receiver) error {
	return s.Source.Read(ctx, from, interceptedReceiver{to, s.commit})
}

type interceptedReceiver struct {
	source.Receiver
	commit commitFunc
}

func (r interceptedReceiver) Commit(ctx context.Context, at envelope.Checkpoint) error {
	return r.commit(ctx, r.Receiver, at)
}
