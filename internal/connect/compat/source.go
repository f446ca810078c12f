package compat

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
)

// checkSource checks a source connector. It reads the offset first, because the check of the database depends on it.
func (e connectorCheck) checkSource(ctx context.Context) []check.Finding {
	var offset atomic.Pointer[[]byte] // It is nil while unknown, and points to nil if there is no offset.
	kafkaFindings := check.Run(ctx, e.parts.Redact, append(e.kafkaChecks(nil), e.offsetCheck(&offset))...)
	var tables atomic.Pointer[[]envelope.Table] // It is nil unless the database has been reached.
	source, valid := e.parts.Source.(debezium.Configured), func(prefixes ...string) bool { return hasNoErrors(e.report, prefixes...) }
	database, checkable := source.Check(debezium.CheckInput{
		Offset: offset.Load(), Valid: valid, DescribeNulls: func(n check.Notes, found []envelope.Table) {
			tables.Store(&found)
			e.describeNulls(n, found)
		},
	})
	if !checkable {
		database = unchecked("server", fixSettingsFirst)
	}
	findings := slices.Concat(check.Run(ctx, e.parts.Redact, database), kafkaFindings)
	if !e.reachesBroker() {
		return findings
	}
	n, clients := check.NewNotes("ACLs", e.parts.Redact), source.OwnClients(valid)
	if producer, known := e.producerNeeds(n, tables.Load()); known {
		clients = slices.Insert(clients, 0, producer)
	}
	return slices.Concat(findings, kafka.CheckACLs(ctx, e.parts.Redact, findings, clients...), n.Findings())
}

// producerNeeds returns what a source's producer needs, as far as that can be known, and notes what cannot be.
func (e connectorCheck) producerNeeds(n check.Notes, tables *[]envelope.Table) (_ kafka.Needs, known bool) {
	// Without the worker's properties, its group and its delivery guarantee are unknown.
	if !e.worker.given || tables == nil || !hasNoErrors(e.report, "transforms", "predicates", "topic.", "admin.") {
		return kafka.Needs{}, false
	}
	needs, complete, err := e.parts.SourceNeeds(e.parts.Source.(debezium.Configured).Topics(*tables))
	if !complete && err == nil {
		n.Add(check.Warning, "the ACLs of the connector's topics were not checked, because its transforms choose them by the records",
			"make sure that its producer has Write on each")
	}
	return needs, n.Report(err) && len(needs.ACLs)+len(needs.Topics) > 0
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
