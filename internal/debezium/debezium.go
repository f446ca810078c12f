// Package debezium is the part of Debezium that is the same for every database:
// its settings, the records that it makes of changes, its signals and its notifications.
package debezium

import (
	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// Configured is a connector that has Debezium's settings.
type Configured interface {
	plugin.Connector
	Settings() *Settings
	// Check returns the database's part of tailrace check. It reports false if the settings of the connection have errors, lest a password go somewhere else.
	Check(CheckInput) (check.Check, bool)
}

// CheckInput is what tailrace check knows of a connector before it reaches the database.
type CheckInput struct {
	// Offset is nil unless the stored offset is known, if only to be none.
	Offset *[]byte
	// Valid reports whether no key with one of some prefixes has an error.
	Valid func(prefixes ...string) bool
	// DescribeNulls notes the columns whose NULLs Debezium would write as their defaults.
	DescribeNulls func(check.Notes, []envelope.Table)
}

// Profile returns what a worker has to know of a connector with these settings.
func (s *Settings) Profile() plugin.Profile {
	return plugin.Profile{Server: s.Records.Name, Release: string(s.Records.Release), MaxRetries: s.MaxRetries, RetryWait: s.RetryWait}
}

func structPayload(s *schemas.Schema, values ...any) plugin.Payload {
	return plugin.Payload{Schema: s, Tree: &schemas.Struct{Schema: s, Values: values}}
}
