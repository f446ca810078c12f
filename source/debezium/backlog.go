package debezium

import (
	"context"

	"github.com/tailrace-cdc/tailrace/envelope"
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
