package debezium

import (
	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
)

// Topics implements Configured.
func (c Common) Topics(tables []envelope.Table) (topics []string) {
	s := c.settings
	for i := range tables {
		topics = append(topics, s.naming.topic(&tables[i]))
	}
	if s.HeartbeatInterval > 0 {
		topics = append(topics, s.naming.heartbeat)
	}
	if s.transactions {
		topics = append(topics, s.naming.transaction)
	}
	if s.notificationTopic != "" {
		topics = append(topics, s.notificationTopic)
	}
	return topics
}

// OwnClients implements Configured.
func (c Common) OwnClients(valid func(prefixes ...string) bool) []kafka.Needs {
	s := c.settings.Signals.kafka
	if s == nil || !valid("signal.") {
		return nil
	}
	return []kafka.Needs{{Client: "the consumer of signals", Cluster: s.cluster, ACLs: s.acls()}}
}
