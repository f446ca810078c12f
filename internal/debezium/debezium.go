// Package debezium holds what Debezium's connectors do alike for every database: their settings, the task loop, the
// frame of a snapshot, the records that they make of changes, excluded and masked columns, signals and notifications.
//
// A connector embeds Common in its config, implements Database, and runs that in a Task.
package debezium

import (
	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// Configured is a connector that has Debezium's settings.
type Configured interface {
	plugin.Connector
	Settings() *Settings
	// Check returns the database's part of tailrace check. It reports false if the connection's settings have errors,
	// so that no password is sent to the wrong server.
	Check(CheckInput) (check.Check, bool)
	// Topics returns the topics to which it sends records, before any transform, if it captures these tables.
	Topics([]envelope.Table) []string
	// OwnClients returns the needs of the Kafka clients that the connector has beside the worker's. It leaves out a
	// client whose settings have errors. For valid, see CheckInput.
	OwnClients(valid func(prefixes ...string) bool) []kafka.Needs
}

// Common implements the methods of Configured that depend only on Debezium's settings.
type Common struct{ settings *Settings }

// ReadCommon reads the properties of Definitions, and reports their errors to the values' report.
func ReadCommon(v properties.Values, namespace Namespace) Common {
	return Common{readSettings(v, namespace)}
}

// Settings implements Configured.
func (c Common) Settings() *Settings { return c.settings }

// Profile implements plugin.Connector.
func (c Common) Profile() plugin.Profile {
	s := c.settings
	return plugin.Profile{Server: s.Records.Name, Release: string(s.Records.Release), MaxRetries: s.MaxRetries, RetryWait: s.RetryWait}
}

// CheckReplacement implements plugin.Connector.
func (c Common) CheckReplacement(stored, offset []byte) error {
	return c.settings.CheckReplacement(stored, offset)
}
