// Package debezium is the part of Debezium that is the same for every database:
// its settings, the records that it makes of changes, its signals and its notifications.
package debezium

import (
	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// Configured is a connector that has Debezium's settings.
type Configured interface {
	plugin.Connector
	Settings() *Settings
}

// Profile returns what a worker has to know of a connector with these settings.
func (s *Settings) Profile() plugin.Profile {
	return plugin.Profile{Server: s.Records.Name, Release: string(s.Records.Release), MaxRetries: s.MaxRetries, RetryWait: s.RetryWait}
}

func structPayload(s *schemas.Schema, values ...any) plugin.Payload {
	return plugin.Payload{Schema: s, Tree: &schemas.Struct{Schema: s, Values: values}}
}
