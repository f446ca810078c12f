package peer

import (
	"cmp"
	"context"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/tailrace-cdc/tailrace/internal/kafka"
)

// StartHastyKafka is StartKafka for clients that are killed often, and so ask for short sessions.
func StartHastyKafka(ctx context.Context) (*Server, error) {
	s, err := newServer(ctx, "kafka")
	if err != nil {
		return nil, err
	}
	return s, s.startKafka(ctx, kafkaExtras{properties: "group.min.session.timeout.ms=1000\ntransaction.state.log.num.partitions=1\n"})
}

// Serves fails unless a broker can tell where each of its partitions ends.
func (s *Server) Serves(ctx context.Context) error {
	client, err := kafka.Dial(ctx, []string{s.Address})
	if err != nil {
		return err
	}
	defer client.Close()
	ends, err := kadm.NewClient(client).ListEndOffsets(ctx)
	return cmp.Or(err, ends.Error())
}
