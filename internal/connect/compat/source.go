package compat

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
)

// checkSource checks a source connector. It reads the offset first, because the check of the database depends on it.
func (e connectorCheck) checkSource(ctx context.Context) []check.Finding {
	var offset atomic.Pointer[[]byte] // It is nil while unknown, and points to nil if there is no offset.
	kafkaFindings := check.Run(ctx, e.parts.Redact, append(e.kafkaChecks(nil), e.offsetCheck(&offset))...)
	database, checkable := e.parts.Source.(debezium.Configured).Check(debezium.CheckInput{
		Offset: offset.Load(), Valid: func(prefixes ...string) bool { return hasNoErrors(e.report, prefixes...) }, DescribeNulls: e.describeNulls,
	})
	if !checkable {
		database = unchecked("server", fixSettingsFirst)
	}
	return slices.Concat(check.Run(ctx, e.parts.Redact, database), kafkaFindings)
}

// offsetCheck returns the check that finds the connector's offset, and stores it in into.
func (e connectorCheck) offsetCheck(into *atomic.Pointer[[]byte]) check.Check {
	return check.Check{Area: "offsets", Run: func(ctx context.Context, n check.Notes) error {
		switch {
		case e.offsets != nil:
			into.Store(new(e.offsetOf(e.parts.Source.Profile().Server)))
		case e.worker.reachable && e.reachesBroker():
			found, err := e.parts.PeekOffset(ctx)
			if err != nil {
				return fmt.Errorf("the offset cannot be read: %w", err)
			}
			into.Store(&found)
		case e.worker.given:
			n.Add(check.Warning, "the offset was not checked", "fix the errors in the settings of the brokers")
		default:
			n.Add(check.Warning, "the offset was not checked", giveWorker)
		}
		return nil
	}}
}
