package mirror

import (
	"context"

	"github.com/tailrace-cdc/tailrace/envelope"
	kafkasink "github.com/tailrace-cdc/tailrace/sink/kafka"
)

// checkACLs fails if the brokers show that a new mirror lacks an ACL on its topics. The mirror would otherwise find that
// out only after it has made its slot, which would then retain WAL.
func (s *session) checkACLs(ctx context.Context, tables []*envelope.Table) error {
	if s.producer == nil || !s.captured.IsZero() {
		return nil
	}
	return kafkasink.Needs(s.kafka.Cluster, s.cfg.TopicPrefix, tables).Require(ctx)
}
