package connector

import (
	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
)

// Topics implements debezium.Configured.
func (c *config) Topics(tables []envelope.Table) []string {
	if c.sendsSchemaChanges {
		return append(c.Common.Topics(tables), c.Settings().Records.Name)
	}
	return c.Common.Topics(tables)
}

// OwnClients implements debezium.Configured. There is no consumer of signals, since they are not acted on.
func (c *config) OwnClients(valid func(prefixes ...string) bool) []kafka.Needs {
	if c.historyTopic == "" || !valid(historyKey, "database.history") {
		return nil
	}
	return []kafka.Needs{{Client: "the client of the schema history", Cluster: c.historyCluster, Topics: []kafka.Topic{kafka.Lasting(c.historyTopic)}}}
}
