package debezium

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/internal/logclock"
)

// Backlog returns how many offsets the topics have after a checkpoint.
func (s *Source) Backlog(ctx context.Context, from envelope.Checkpoint) (unread uint64, err error) {
	at, err := parsePosition(from)
	if err != nil {
		return 0, err
	}
	found, err := s.cfg.Topics.Find(ctx, s.client)
	if err != nil {
		return 0, err
	}
	held, err := listBounds(ctx, s.client, found.Names())
	for name, topic := range found {
		for number := range topic.Partitions {
			next, end := held.of(name, number)
			if read := at.Topics[name]; read != nil && int(number) < len(read.Next) {
				next = max(next, read.Next[number])
			}
			unread += uint64(max(0, end-next))
		}
	}
	return unread, err
}

// endsTimeout bounds a look at the topics' ends, for which a checkpoint waits.
const endsTimeout = 2 * time.Second

// logEnd finds the ends of the topics that are being read. A topic that is quarantined meanwhile no longer counts.
func (r *reader) logEnd(ctx context.Context) logclock.EndFunc {
	return func() (func() bool, error) {
		ctx, cancel := context.WithTimeout(ctx, endsTimeout)
		defer cancel()
		held, err := listBounds(ctx, r.client, slices.Collect(maps.Keys(r.following)))
		return func() bool { return r.hasReached(held) }, err
	}
}

func (r *reader) hasReached(held bounds) bool {
	for topic := range r.following {
		for number, next := range r.at.Topics[topic].Next {
			if _, end := held.of(topic, int32(number)); next < end {
				return false
			}
		}
	}
	return true
}
